#include "ferrite/ir/interpreter/random_inputs.h"

#include <cstdint>
#include <set>
#include <variant>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::ElementsAre;

std::set<int64_t> Distinct(const Tensor& tensor) {
  std::set<int64_t> values;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    values.insert(std::get<int64_t>(tensor.Get(i)));
  }
  return values;
}

TEST(RandomInputsTest, IndicesAndDivisorsAreValidAndVaried) {
  const Graph graph = *ParseGraph(R"(
    graph g(table: f32[n, 3], ids: i32[8, 50], shifted: i64[400],
            target: i64[400], base: i64[400], divisor: i8[400]) {
      logits = embedding(table, flatten(transpose(ids)))
      return cross_entropy(logits, target), embedding(table, shifted + 2),
             embedding(table, base * 7), 100 // divisor
    })");
  const SizeBindings sizes = {{"n", 4}};
  const std::vector<Tensor> inputs = *RandomInputs(graph, sizes);
  EXPECT_THAT(Interpret(graph, inputs, sizes).status(), IsOk());
  EXPECT_THAT(Distinct(inputs[1]), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(Distinct(inputs[2]), ElementsAre(-2, -1, 0, 1));
  EXPECT_THAT(Distinct(inputs[3]), ElementsAre(0, 1, 2));
  EXPECT_GT(Distinct(inputs[5]).size(), 50);
}

TEST(RandomInputsTest, FollowsTheSeedAndTheStrides) {
  const Graph graph =
      *ParseGraph("graph g(x: f32[2, 3] strides [0, 1]) { return x }");
  const Tensor x = RandomInputs(graph, {})->front();
  EXPECT_EQ(x, RandomInputs(graph, {})->front());
  EXPECT_NE(x, RandomInputs(graph, {}, 1)->front());
  EXPECT_EQ(x.GetBits(1), x.GetBits(4));
  EXPECT_NE(x.GetBits(1), x.GetBits(2));
}

}  // namespace
}  // namespace ferrite
