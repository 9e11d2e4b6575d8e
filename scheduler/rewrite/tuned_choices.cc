#include "ferrite/scheduler/rewrite/tuned_choices.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/rewrite/tuning_key.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

std::vector<Variant> ApplyTuning(NestProgram& program,
                                 const ScheduleContext& context) {
  // Without the tuning, a context is cheap to copy.
  ScheduleContext plain = context;
  const Tuning tuning = std::exchange(plain.options.tuning, {});
  std::vector<Variant> variants;
  variants.reserve(program.nests.size());
  for (Nest& nest : std::exchange(program.nests, {})) {
    Variant variant = {.origin = static_cast<int>(variants.size()),
                       .context = plain};
    const Piece& piece = variant.pieces.emplace_back(std::move(nest));
    if (!tuning.empty() && piece.is_fused())
      variant.tuning_key = TuningKey(piece.nest, context.target.device);
    auto tuned = tuning.find(variant.tuning_key);
    if (tuned == tuning.end()) tuned = tuning.find(kOtherKernels);
    if (tuned != tuning.end()) variant.context.choice = tuned->second.choice;
    variants.push_back(std::move(variant));
  }
  return variants;
}

bool IsUnused(const Tuning& tuning, std::span<const Variant> variants) {
  return !tuning.empty() && !tuning.contains(kOtherKernels) &&
         std::ranges::none_of(variants, [&](const Variant& variant) {
           return tuning.contains(variant.tuning_key);
         });
}

}  // namespace ferrite
