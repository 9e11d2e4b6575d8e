#include "ferrite/runtime/jit.h"

#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/prepared_call.h"
#include "gtest/gtest.h"

namespace {

using ferrite::DType;
using ferrite::Expr;
using ferrite::Tensor;

// The sum of squares along each row, for any number of rows.
absl::StatusOr<ferrite::Graph> SumOfSquares() {
  ferrite::Builder b("sum_of_squares");
  const auto x = b.Input("x", {DType::kF32, {Expr::Symbol("rows"), 3}});
  b.Output("y", b.Call("sum", {b.Call("mul", {x, x})}, {{"axis", Expr(1)}}));
  return std::move(b).Build();
}

TEST(JitTest, CompilesAGraphIntoOneKernelAndRunsIt) {
  const absl::StatusOr<ferrite::Graph> graph = SumOfSquares();
  ASSERT_TRUE(graph.ok()) << graph.status();
  const absl::StatusOr<ferrite::Program> program = ferrite::Compile(*graph);
  ASSERT_TRUE(program.ok()) << program.status();
  EXPECT_EQ(program->plan().steps.size(), 1U);

  Tensor x = *Tensor::Zeros(DType::kF32, {2, 3});
  for (int i = 0; i < 6; ++i) x.Set(i, 1.0 + i);
  const absl::StatusOr<std::vector<Tensor>> outputs =
      ferrite::RunOnTensors(*program, {{x}});
  ASSERT_TRUE(outputs.ok()) << outputs.status();
  EXPECT_EQ(outputs->front().Get(0), ferrite::Scalar(14.0));
  EXPECT_EQ(outputs->front().Get(1), ferrite::Scalar(77.0));
}

absl::StatusOr<std::vector<Tensor>> Softmax(const Tensor& x) {
  const absl::StatusOr<ferrite::Graph> graph = ferrite::ParseGraph(
      "graph f(x: f32[n, m]) { return softmax(x, axis=-1) }");
  if (!graph.ok()) return graph.status();
  const absl::StatusOr<ferrite::Program> program = ferrite::Compile(*graph);
  if (!program.ok()) return program.status();
  return ferrite::RunOnTensors(*program, {{x}});
}

TEST(JitTest, CompilesText) {
  const auto outputs = Softmax(*Tensor::Zeros(DType::kF32, {3, 4}));
  ASSERT_TRUE(outputs.ok()) << outputs.status();
  EXPECT_EQ(outputs->front().Get(11), ferrite::Scalar(0.25));
}

}  // namespace
