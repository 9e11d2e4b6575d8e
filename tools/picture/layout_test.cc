#include "ferrite/tools/picture/layout.h"

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace ferrite::picture {
namespace {

constexpr Point kGap = {10, 20};

TEST(LayoutTest, AChainIsStraight) {
  const Block blocks[] = {{40, 10}, {80, 10}, {20, 10}};
  const Link links[] = {{0, 1}, {1, 2}};
  const Layout layout = LayOut(blocks, links, kGap);
  EXPECT_EQ(layout.width, 80);
  EXPECT_EQ(layout.height, 70);
  for (const Point top : layout.tops) EXPECT_EQ(top.x, 40);
}

TEST(LayoutTest, UncrossesLinks) {
  const std::vector<Block> blocks(4, {40, 10});
  const Link links[] = {{0, 3}, {1, 2}};
  const std::vector<Point> tops = LayOut(blocks, links, kGap).tops;
  EXPECT_EQ(tops[0].x, tops[3].x);
  EXPECT_EQ(tops[1].x, tops[2].x);
}

TEST(LayoutTest, ASourceSinksToItsUserUnlessItIsPinned) {
  std::vector<Block> blocks(5, {40, 10});
  blocks[0].pin = Block::Pin::kTop;
  const Link links[] = {{0, 4}, {1, 4}, {2, 3}, {3, 4}};
  const std::vector<Point> tops = LayOut(blocks, links, kGap).tops;
  EXPECT_EQ(tops[0].y, 0);
  EXPECT_EQ(tops[1].y, tops[3].y);
}

TEST(LayoutTest, NothingRunsThroughABlock) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    std::vector<Block> blocks;
    std::vector<Link> links;
    for (int i = 0; i < 30; ++i) {
      blocks.push_back({20.0 + random() % 100, 10.0 + random() % 50});
      for (int n = random() % 3; i > 0 && n > 0; --n) {
        links.push_back({static_cast<int>(random() % i), i});
      }
    }
    const Layout layout = LayOut(blocks, links, kGap);
    for (size_t i = 0; i < blocks.size(); ++i) {
      const Point top = layout.tops[i];
      const auto meets = [&](Point a, Point b) {
        return std::max(a.x, b.x) > top.x - blocks[i].width / 2 &&
               std::min(a.x, b.x) < top.x + blocks[i].width / 2 &&
               b.y > top.y + 1e-6 && a.y < top.y + blocks[i].height - 1e-6;
      };
      for (size_t j = 0; j < i; ++j) {
        const auto [x, y] = layout.tops[j];
        const double half = blocks[j].width / 2;
        ASSERT_FALSE(meets({x - half, y}, {x + half, y + blocks[j].height}));
      }
      for (const std::vector<Point>& route : layout.routes) {
        ASSERT_EQ(std::ranges::adjacent_find(route, meets), route.end());
      }
    }
  }
}

}  // namespace
}  // namespace ferrite::picture
