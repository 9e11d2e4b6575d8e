#include "ferrite/runtime/tier.h"

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/environment.h"

namespace ferrite {

absl::StatusOr<Tier> ParseTier(std::string_view name, std::string_view source) {
  if (name == "auto") return Tier::kAuto;
  if (name == "prebuilt") return Tier::kPrebuilt;
  if (name == "compiled") return Tier::kCompiled;
  return absl::InvalidArgumentError(absl::StrCat(
      source, " must be auto, prebuilt or compiled, not \"", name, "\""));
}

absl::StatusOr<Tier> ResolveTier(std::optional<Tier> chosen) {
  if (chosen) return *chosen;
  return ParseTier(Environment::Read().tier, "FERRITE_TIER");
}

absl::StatusOr<Tier> TierForTiming(std::optional<Tier> chosen) {
  FERRITE_ASSIGN_OR_RETURN(const Tier tier, ResolveTier(chosen));
  return tier == Tier::kAuto ? Tier::kCompiled : tier;
}

}  // namespace ferrite
