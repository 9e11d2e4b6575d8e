#include "ferrite/ir/verifier.h"

#include <string_view>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/text/parser.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

// The nodes are numbered as they are written.
enum : int { kX, kIds, kConstant, kSplat, kSum, kWindow, kSoftmax, kReduce };
constexpr std::string_view kText = R"(
  graph f(x: f32[n, 4], ids: i64[2]) {
    c = f32[2] {1, 2}
    s = splat(nan, f32, [n, 4])
    sum = x + s
    w = window(sum, [0, 1], [1, 1], [2, 3])
    p = softmax(w)
    r = reduce_max(p, 1)
    return r
  })";

TEST(VerifierTest, FindsEachKindOfDamage) {
  const struct {
    void (*damage)(Graph& g);
    std::string_view message;
  } rows[] = {
      {[](Graph& g) { g.nodes[kSum].operands[0].node = kSum; },
       "node 4 (add): add(?, f32[n, 4]): an operand is not the result"},
      {[](Graph& g) { g.nodes[kSum].operands[0].result = -1; }, "an operand"},
      {[](Graph& g) { g.nodes[kSum].operands.pop_back(); }, "takes 2 operands"},
      {[](Graph& g) {
         g.nodes[kSplat].attributes["dtype"] =
             g.nodes[kSplat].results[0].dtype = DType::kF16;
       },
       "need a cast or a broadcast"},
      {[](Graph& g) { g.nodes[kSum].op = "plus"; }, "no such operator"},
      {[](Graph& g) { g.nodes[kSum].pointwise = PointwiseOp::kMul; }, "kind"},
      {[](Graph& g) { g.nodes[kSum].primitive = Primitive{99}; }, "kind"},
      {[](Graph& g) { g.nodes[kReduce].combiner = Combiner::kSum; }, "kind"},
      {[](Graph& g) { g.nodes[kSum].names.resize(2); }, "more names"},
      {[](Graph& g) { g.nodes[kSoftmax].results.clear(); },
       "its results should be f32[2, 3]"},
      {[](Graph& g) { g.nodes[kSoftmax].attributes.clear(); }, "canonical"},
      {[](Graph& g) { g.nodes[kReduce].attributes["axes"] = Shape{-1}; },
       "canonical"},
      {[](Graph& g) { g.nodes[kWindow].attributes["step"] = 0.5; }, "'step'"},
      {[](Graph& g) { g.nodes[kWindow].attributes["start"] = Shape{0, 2}; },
       "within axis 1"},
      {[](Graph& g) { g.nodes[kSplat].attributes["dtype"] = DType{99}; },
       "no element type 99"},
      {[](Graph& g) { g.nodes[kConstant].data = nullptr; }, "no data"},
      {[](Graph& g) { g.nodes[kConstant].results[0].shape = {3}; },
       "should be f32[2]"},
      {[](Graph& g) { g.nodes[kIds].operands = {{kX, 0}}; }, "no operands"},
      {[](Graph& g) { g.nodes[kIds].results.clear(); }, "one result"},
      {[](Graph& g) { g.nodes[kIds].results[0].dtype = DType{99}; },
       "no element type 99"},
      {[](Graph& g) { g.requirements.clear(); }, "a requirement is missing"},
      {[](Graph& g) { g.sizes.clear(); }, "each of its sizes once"},
      {[](Graph& g) { g.sizes.emplace_back("n"); }, "each of its sizes once"},
      {[](Graph& g) { g.inputs.pop_back(); }, "not the next of the graph's"},
      {[](Graph& g) { g.inputs.emplace_back(); }, "an input has no node"},
      {[](Graph& g) { g.inputs[0].strides.clear(); }, "one stride for each"},
      {[](Graph& g) { g.inputs[1].name = "n"; }, "both an input and a size"},
      {[](Graph& g) { g.outputs[0].value.node = 99; }, "no value of the graph"},
      {[](Graph& g) { g.outputs[0].order = {0, 2}; }, "each axis"},
      {[](Graph& g) { g.outputs[0].order.clear(); }, "has no order"},
  };
  const auto valid = ParseGraph(kText);
  ABSL_ASSERT_OK(valid);
  ABSL_ASSERT_OK(Verify(*valid));
  for (const auto& [damage, message] : rows) {
    Graph graph = *valid;
    damage(graph);
    EXPECT_THAT(Verify(graph).message(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace ferrite
