#include "ferrite/tools/picture/diagram.h"

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/testing.h"
#include "ferrite/tools/picture/svg.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::picture {
namespace {

std::string Outline(std::string_view text,
                    const ScheduleOptions& options = {}) {
  std::string outline;
  for (const Group& group : MakeDiagram(PlanOf(text, kTestCpu, options), {})) {
    outline += group.title;
    for (const Box& box : group.boxes)
      absl::StrAppend(&outline, "[", box.title, "]");
    outline += " ";
  }
  return outline;
}

TEST(DiagramTest, ACompositeIsOneBox) {
  EXPECT_EQ(Outline(R"(graph f(x: f32[8, 64], b: f32[64]) {
              p = softmax(x + b, axis=1)
              q = softmax(p, axis=1)
              return y: gelu(q * 2.0) })"),
            "[x] [b] kernel 0[add][p = softmax][q = softmax][mul][gelu] [y] ");
}

TEST(DiagramTest, ASplitReductionIsOneGroup) {
  EXPECT_EQ(Outline("graph f(x: f32[4096]) { return y: sum(exp(x)) }",
                    {.reduction = ForcedReduction::kSplit}),
            "[x] kernels 0, 1[exp][sum] [y] ");
}

TEST(DiagramTest, ACopyHasABox) {
  EXPECT_EQ(Outline("graph f(x: f32[4]) { return y: x }"),
            "[x] kernel 0[copy] [y] ");
}

TEST(DiagramTest, ACallNamesItsFunction) {
  EXPECT_EQ(
      Outline("graph f(x: f32[4]) { return y: call(x, @sort, [f32[4]]) }"),
      "[x] call 0[@sort] [y] ");
}

TEST(DiagramTest, EveryLoadHasASource) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const RandomProgram program = *MakeRandomProgram(seed);
    SCOPED_TRACE(PrintGraph(program.graph));
    const Plan plan =
        *Schedule(program.graph, kTestGpu, {.fuse = seed % 2 == 0});
    SizeBindings sizes = program.calls[0].sizes;
    sizes.insert(plan.size_hints.begin(), plan.size_hints.end());
    EXPECT_THAT(DrawSvg(plan, sizes, ""), testing::EndsWith("</svg>\n"));
    if (plan.segments.size() > 1) continue;
    std::set<Value> stored;
    for (const Group& group : MakeDiagram(plan, sizes)) {
      EXPECT_FALSE(group.boxes.empty());
      for (const Box& box : group.boxes) {
        for (const Value value : box.loads) {
          // An empty output needs no kernel.
          EXPECT_TRUE(stored.contains(value) ||
                      Product(plan.graph->type(value).shape) == 0);
        }
        stored.insert(box.stores.begin(), box.stores.end());
      }
    }
  }
}

TEST(DiagramTest, NamesStayText) {
  const Plan plan = PlanOf(
      R"(graph "<a>"("<b>": f32[4]) { "<c>" = exp("<b>") return "<d>": "<c>" })",
      kTestCpu);
  const std::string svg = DrawSvg(plan, {}, "<e>");
  EXPECT_THAT(svg, testing::Not(testing::ContainsRegex("<[a-e]>")));
  EXPECT_THAT(svg, testing::HasSubstr(">&lt;c&gt; = exp</text>"));
}

}  // namespace
}  // namespace ferrite::picture
