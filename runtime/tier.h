// How a CPU program comes by its kernels. Every tier gives the same results.

#ifndef FERRITE_RUNTIME_TIER_H_
#define FERRITE_RUNTIME_TIER_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace ferrite {

enum class Tier : uint8_t {
  // Those that are in the cache, and otherwise prebuilt ones. If there is a
  // compiler, it replaces those that prove hot, in the background.
  kAuto,
  // Neither a compiler nor the cache is used.
  kPrebuilt,
  // Waits for the compiler, and fails if that does.
  kCompiled,
};

// From "auto", "prebuilt" or "compiled". An error names `source`.
absl::StatusOr<Tier> ParseTier(std::string_view name, std::string_view source);

// `chosen`, or else FERRITE_TIER.
absl::StatusOr<Tier> ResolveTier(std::optional<Tier> chosen);

// The same for what is to be timed, whose kernels must not change meanwhile:
// kAuto becomes kCompiled.
absl::StatusOr<Tier> TierForTiming(std::optional<Tier> chosen);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_TIER_H_
