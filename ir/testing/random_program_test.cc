#include "ferrite/ir/testing/random_program.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/interval.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/ir/text/printer.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::Contains;

// The share of elements that the bounds pin down to about a percent.
double Tightness(const Bounds& bounds) {
  const DType type = bounds.low.dtype();
  int64_t tight = 0;
  for (int64_t i = 0; i < bounds.low.size(); ++i) {
    if (bounds.Get(i).is_exact()) {
      ++tight;
    } else if (IsFloat(type)) {
      const Interval range = Interval::FromBits(bounds.Get(i), type);
      tight += range.high - range.low < 0.01 * (0.01 + std::abs(range.low));
    }
  }
  return static_cast<double>(tight) / bounds.low.size();
}

TEST(RandomProgramTest, APartDependsOnlyOnItsSeed) {
  const RandomProgram alone = *MakeRandomProgram(7);
  const RandomProgram packed = *MakeRandomProgram(5, 3);
  EXPECT_EQ(PrintGraph(alone.graph), PrintGraph(MakeRandomProgram(7)->graph));
  EXPECT_EQ(alone.calls[1].inputs.back(), packed.calls[1].inputs.back());
  EXPECT_EQ(alone.graph.outputs.back().name, packed.graph.outputs.back().name);
}

TEST(RandomProgramTest, ReachesEveryPrimitiveAndType) {
  std::set<std::string> seen;
  for (int seed = 0; seed < 1000; ++seed) {
    const auto program = MakeRandomProgram(seed);
    ASSERT_THAT(program.status(), IsOk());
    const Graph graph = *Define(program->graph);
    for (const Node& node : graph.nodes) {
      seen.insert({node.op, std::string(Name(node.results[0].dtype))});
    }
  }
  for (const auto& op : AllPointwiseOps()) EXPECT_THAT(seen, Contains(op.name));
  for (const auto& op : AllCombiners()) EXPECT_THAT(seen, Contains(op.name));
  for (const DType type : kRealDTypes) {
    if (IsFloat8(type)) continue;
    EXPECT_THAT(seen, Contains(Name(type)));
  }
  for (const char* op : {"constant", "splat", "iota", "reshape", "permute",
                         "broadcast", "window", "strided", "pad", "concat",
                         "gather", "read_size", "if", "for", "while"}) {
    EXPECT_THAT(seen, Contains(op));
  }
}

TEST(RandomProgramTest, BoundsAreTightAndHoldTheInterpreter) {
  double tightness = 0;
  int outputs = 0;
  for (int seed = 0; seed < 150; ++seed) {
    const auto [graph, calls] = *MakeRandomProgram(seed);
    SCOPED_TRACE(PrintGraph(graph));
    const auto& [inputs, sizes] = calls[seed % calls.size()];
    const auto values = Interpret(graph, inputs, sizes);
    ASSERT_THAT(values.status(), IsOk());
    const std::vector<Bounds> bounds = *InterpretBounds(graph, inputs, sizes);
    for (size_t i = 0; i < bounds.size(); ++i) {
      EXPECT_THAT(CheckWithin((*values)[i], bounds[i]), IsOk())
          << graph.outputs[i].name;
      if (bounds[i].low.size() == 0) continue;
      tightness += Tightness(bounds[i]);
      ++outputs;
    }
  }
  EXPECT_GT(tightness / outputs, 0.9);
}

// Text puts all inputs first. That may change the order of requirements, and
// which of two causes of one is kept.
std::string WithoutReasons(Graph graph) {
  for (Requirement& requirement : graph.requirements) requirement.reason = "";
  std::ranges::sort(graph.requirements, {}, [](const Requirement& requirement) {
    return requirement.expr.ToString();
  });
  return PrintGraph(graph);
}

TEST(RandomProgramTest, TextRoundTrips) {
  for (int seed = 0; seed < 300; ++seed) {
    const Graph graph = MakeRandomProgram(seed)->graph;
    const std::string text = PrintGraph(graph);
    const auto parsed = ParseGraph(text);
    ASSERT_THAT(parsed.status(), IsOk()) << text;
    EXPECT_EQ(WithoutReasons(*parsed), WithoutReasons(graph));
  }
}

}  // namespace
}  // namespace ferrite
