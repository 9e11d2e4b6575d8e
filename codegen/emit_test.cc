#include "ferrite/codegen/emit.h"

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(EmitTest, IndicesKeepTheirMeaningInCpp) {
  const Expr i = Expr::Variable(0);
  const Expr s = Expr::Symbol("s0");
  const Ranges ranges({100});
  EXPECT_EQ(EmitIndex(-2 * Mod(i, s), ranges), "-2 * (i0 % by_s0)");
  EXPECT_EQ(EmitIndex(Mod(Expr::Symbol("block"), s), ranges), "(block % s0)");
  EXPECT_EQ(EmitIndex(FloorDiv(i + 1, 2 * s), ranges), "((i0 + 1) / (2 * s0))");
  EXPECT_EQ(EmitIndex(FloorDiv(i - s, 3), ranges), "IndexFloorDiv(i0 - s0, 3)");
  EXPECT_EQ(EmitIndex(Min(i, 5) - 7, ranges), "IndexMin(i0, 5) - 7");
  EXPECT_EQ(EmitIndex(0, ranges), "0");
}

TEST(EmitTest, ConstantsAreExact) {
  EXPECT_EQ(EmitConstant({.type = DType::kF32, .bits = 0xff800000}),
            "Constant<F32>(0xff800000u /* -inf */)");
}

TEST(EmitTest, OperationsAreCalls) {
  EXPECT_EQ(EmitPointwise({.op = PointwiseOp::kFloorDiv, .operands = {1, 2}}),
            "FloorDiv(v1, v2)");
  EXPECT_EQ(EmitPointwise({.type = DType::kBF16, .operands = {3}}),
            "Cast<BF16>(v3)");
  EXPECT_EQ(CombinerName(Combiner::kMoments), "Moments");
}

}  // namespace
}  // namespace ferrite
