// The faults here are planted in a stand-in for the compiler, which miscompiles
// the graph and then interprets it.

#include "ferrite/runtime/dump/minimize.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::MatchesRegex;

// 200 operations, each using the last result and perhaps an earlier one. The
// 60th is the only cos, and the 140th the only erf.
Dump LongCall() {
  std::string text = "graph f(t0: f32[n, 8], w: f32[8]) {\n";
  for (int i = 1; i <= 200; ++i) {
    const std::string calls[] = {
        absl::StrFormat("add(t%d, t%d)", i - 1, i / 2),
        absl::StrFormat("sin(t%d)", i - 1),
        absl::StrFormat("mul(t%d, w)", i - 1),
        absl::StrFormat("softmax(t%d, axis=1)", i - 1),
        absl::StrFormat("sub(t%d, t%d)", i - 1, i - 4),
    };
    text += i == 60    ? "t60 = cos(t59)\n"
            : i == 140 ? "t140 = erf(t139)\n"
                       : absl::StrFormat("t%d = %s\n", i, calls[i % 5]);
  }
  Dump dump = {.graph = ParseGraph(text + "return t50, t150, t200 }").value(),
               .sizes = {{"n", 64}}};
  dump.inputs = *RandomInputs(dump.graph, dump.sizes);
  return dump;
}

// True if the call gives other results once `is_hit` nodes are negated.
template <typename Predicate>
bool Miscompiles(const Dump& dump, Predicate is_hit) {
  const Graph wrong =
      *Rewrite(dump.graph, [&](Builder& builder, const Node& node, int) {
        const bool hit = is_hit(builder.graph(), node);
        std::vector<Value> results = CopyNode(builder, node);
        if (hit) results[0] = builder.Call("neg", {results[0]});
        return results;
      });
  return Interpret(wrong, dump.inputs, dump.sizes).value() !=
         Interpret(dump.graph, dump.inputs, dump.sizes).value();
}

bool DependsOn(const Graph& graph, const Node& node, std::string_view op) {
  std::vector<bool> needed(graph.nodes.size());
  for (const Value operand : node.operands) needed[operand.node] = true;
  for (int id = std::ssize(graph.nodes); id-- > 0;) {
    if (!needed[id]) continue;
    if (graph.nodes[id].op == op) return true;
    for (const Value read : graph.nodes[id].operands) needed[read.node] = true;
  }
  return false;
}

TEST(MinimizeTest, FindsTwoOperationsAmongTwoHundred) {
  // An erf of a difference is wrong, given at least 5 rows.
  int trials = 0;
  const auto fails = [&](const Dump& dump) {
    ++trials;
    return dump.sizes.at("n") >= 5 &&
           Miscompiles(dump, [](const Graph& graph, const Node& node) {
             return node.op == "erf" &&
                    graph.nodes[node.operands[0].node].op == "sub";
           });
  };
  const Dump dump = LongCall();
  ASSERT_GE(CountOperations(dump.graph), 200);
  ASSERT_TRUE(fails(dump));
  const Dump small = Minimize(dump, fails);
  EXPECT_LT(trials, 60);
  EXPECT_TRUE(fails(small));
  EXPECT_EQ(small.sizes.at("n"), 8);
  EXPECT_EQ(PrintGraph(small.graph),
            R"(graph f(t135: f32[n, 8], t138: f32[n, 8]) {
  t139: f32[n, 8] = sub(t138, t135)
  t140: f32[n, 8] = erf(t139)
  return t140
}
)");
}

TEST(MinimizeTest, JoinsTheEndsOfALongChain) {
  // An erf is wrong anywhere downstream of a cos.
  const Dump small = Minimize(LongCall(), [](const Dump& dump) {
    return Miscompiles(dump, [](const Graph& graph, const Node& node) {
      return node.op == "erf" && DependsOn(graph, node, "cos");
    });
  });
  EXPECT_EQ(CountOperations(small.graph), 2);
  EXPECT_THAT(PrintGraph(small.graph), MatchesRegex(".*cos.*erf.t60.*"));
}

TEST(MinimizeTest, OffersOnlyValidCalls) {
  Dump dump = {.graph = *ParseGraph(R"(graph f(t: f32[n, 2], i: i64[m]) {
                 require m >= 3
                 return embedding(t, i)
               })"),
               .sizes = {{"n", 16}, {"m", 16}}};
  dump.inputs = *RandomInputs(dump.graph, dump.sizes);
  for (int i = 0; i < 16; ++i) dump.inputs[1].Set(i, int64_t{5});
  const Dump small = Minimize(dump, [](const Dump&) { return true; });
  EXPECT_EQ(small.sizes, (SizeBindings{{"n", 8}, {"m", 4}}));
}

}  // namespace
}  // namespace ferrite
