#include "ferrite/scheduler/nest/verifier.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/parser.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

std::string Complaint(std::string_view nests) {
  const NestProgram program =
      ParseNests(absl::StrCat(
                     "b0: input f32[8] b1: temporary f32[8] b2: output f32[8] ",
                     nests))
          .value();
  std::vector<const Nest*> order;
  for (const Nest& nest : program.nests) order.push_back(&nest);
  return std::string(Verify(order, program.buffers).message());
}

TEST(NestVerifierTest, AcceptsACopyByWayOfATemporary) {
  EXPECT_EQ(Complaint(R"(loops [8] v0 = f32 load b0[i0] f32 store b1[i0], v0
                         loops [8] v0 = f32 load b1[i0] f32 store b2[i0], v0)"),
            "");
}

TEST(NestVerifierTest, NamesEachFlaw) {
  const std::pair<const char*, const char*> kCases[] = {
      {"loops [8] v0 = f32 load b1[i0]", "b1 is read before it is written"},
      {"loops [8] v0 = f32 load b0[i1]", "the variable of no loop"},
      {"loops [i1, 8]", "an extent uses a variable"},
      {"loops [8] v0 = f32 load b3[i0]", "no such buffer"},
      {"loops [8] v0 = i32 load b0[i0]", "not its buffer's"},
      {"loops [8] v0 = f32 1 f32 store b0[i0], v0", "writes an input"},
      {"loops [8] v0 = i32 1 f32 store b2[i0], v0", "no value of its type"},
      {"loops [8] v0 = f32 1 v1 = f32 load b0[i0] if v0", "mask is not a bool"},
      {"loops [8] v0 = f32 1 v1 = f32 load b0[v0]", "offset is not an index"},
      {"loops [8] v0 = f32 1 v1 = f64 1 v2 = f32 add v0, v1", "differ in type"},
      {"loops [8] v0 = f32 1 v1 = f32 lt v0, v0", "does not follow"},
      {"loops [8] v0 = f32 1 v1 = f32 add v0", "number of operands"},
      {"loops [8] v0 = f32 1 v1 = f32 reduce_sum v0", "too few reduced loops"},
      {"loops [] reducing [8] v0 = f32 1 v1 = f32 reduce_sum v0 v2 = f32 neg "
       "v1",
       "has no value"},
      {"loops [] reducing [8] v0 = f32 1 v1 = f32 reduce_sum v0 v2 = f32 "
       "result 1 of v1",
       "no such result"},
      {"loops [2] reducing [4] v0 = f32 1 v1 = f32 dot v0, v0 v2 = f32 "
       "reduce_sum v0 by column",
       "two forms"},
  };
  for (const auto& [text, message] : kCases)
    EXPECT_THAT(Complaint(text), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace ferrite
