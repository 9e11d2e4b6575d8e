#include "ferrite/scheduler/fuse/dependence_graph.h"

#include <random>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(DependenceGraphTest, ADetourEndsWhenItsVertexIsMerged) {
  DependenceGraph graph(3);
  graph.AddEdge(0, 1);
  graph.AddEdge(1, 2);
  graph.AddEdge(0, 2);
  EXPECT_TRUE(graph.HasDetour(0, 2));
  graph.Merge(0, 1);
  EXPECT_FALSE(graph.HasDetour(0, 2));
  EXPECT_EQ(graph.Find(1), 0);
}

TEST(DependenceGraphTest, RandomMergesKeepTheOrderTopological) {
  constexpr int kCount = 24;
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    DependenceGraph graph(kCount);
    std::vector<std::pair<int, int>> edges;
    for (int to = 1; to < kCount; ++to) {
      for (unsigned k = random() % 3; k > 0; --k) {
        edges.emplace_back(random() % to, to);
        graph.AddEdge(edges.back().first, to);
      }
    }
    for (int merge = 0; merge < 20; ++merge) {
      int a = graph.Find(random() % kCount);
      int b = graph.Find(random() % kCount);
      if (graph.Position(a) > graph.Position(b)) std::swap(a, b);
      if (a == b || graph.HasDetour(a, b)) continue;
      graph.Merge(a, b);
      for (const auto& [from, to] : edges) {
        ASSERT_LE(graph.Position(graph.Find(from)),
                  graph.Position(graph.Find(to)));
      }
    }
    ASSERT_LT(graph.Order().size(), kCount);
  }
}

}  // namespace
}  // namespace ferrite
