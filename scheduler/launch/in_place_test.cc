#include "ferrite/scheduler/launch/in_place.h"

#include <string_view>
#include <vector>

#include "absl/strings/substitute.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// The buffer that the second nest writes, if it reads `source`.
int Destination(std::string_view source) {
  NestProgram program = ProgramOf(absl::Substitute(R"(
b0: temporary f32[8] b1: temporary f32[8]
loops [8]
  v0 = f32 1
  f32 store b0[i0], v0
loops [8]
  v0 = f32 load $0
  f32 store b1[i0], v0
)",
                                                   source));
  std::vector<Variant> variants(1);
  for (const Nest& nest : program.nests)
    variants[0].pieces.emplace_back(ArrangedNest{nest});
  UpdateInPlace(variants, program.buffers);
  return variants[0].pieces[1].nest.body.back().buffer;
}

TEST(InPlaceTest, OnlyAPointThatReadsItsOwnElementOverwritesIt) {
  EXPECT_EQ(Destination("b0[i0]"), 0);
  EXPECT_EQ(Destination("b0[7 - i0]"), 1);
}

}  // namespace
}  // namespace ferrite
