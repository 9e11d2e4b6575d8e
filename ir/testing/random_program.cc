#include "ferrite/ir/testing/random_program.h"

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/testing/random_steps.h"
#include "ferrite/ir/testing/sketch.h"

namespace ferrite {
namespace {

constexpr int kCalls = 3;

// Only some runs of seeds have control, so that most programs have none.
bool MayHaveControl(uint64_t seed) { return seed / 8 % 3 == 2; }

void Draw(Sketch& sketch, bool has_control) {
  sketch.Keep(sketch.Input({sketch.PickType(), sketch.PickShape()}));
  for (int64_t steps = sketch.Between(2, sketch.Chance(15) ? 24 : 9); steps > 0;
       --steps) {
    const RandomStep step = has_control && sketch.Chance(20)
                                ? PickControlStep(sketch)
                                : PickPlainStep(sketch);
    sketch.Keep(step(sketch, sketch.PickValue()));
  }
  sketch.AddOutputs();
}

}  // namespace

RandomStep PickPlainStep(Sketch& sketch) {
  const int64_t roll = sketch.Between(0, 99);
  return roll < 35   ? PickPointwiseStep(sketch)
         : roll < 65 ? PickMovementStep(sketch)
         : roll < 88 ? PickReductionStep(sketch)
         : roll < 95 ? UpdateState
                     : PickProductStep(sketch);
}

absl::StatusOr<RandomProgram> MakeRandomProgram(uint64_t first_seed,
                                                int count) {
  RandomProgram program;
  program.calls.resize(kCalls);
  Builder builder("random");
  for (uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    Sketch sketch(seed, builder, program.calls);
    Draw(sketch, MayHaveControl(seed));
    if (!builder.status().ok()) {
      return absl::InternalError(
          absl::StrCat("seed ", seed, ": ", builder.status().message()));
    }
  }
  FERRITE_ASSIGN_OR_RETURN(program.graph, std::move(builder).Build());
  return program;
}

}  // namespace ferrite
