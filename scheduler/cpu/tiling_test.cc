#include "ferrite/scheduler/cpu/tiling.h"

#include <cstdint>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::ElementsAre;

constexpr Target kTarget = Target::Cpu(4, 32);

// A kernel that reads one element at each point.
TilingRequest Request(const std::vector<int64_t>& extents, int parallel,
                      int vector_loop, DType type = DType::kF32) {
  double bytes = ByteSize(type);
  for (int64_t extent : extents) bytes *= extent;
  return {.loops = {{extents.begin(), extents.end()}, parallel},
          .hints = extents,
          .typical_extent = extents[vector_loop],
          .vector_loop = vector_loop,
          .accesses = {{.dtype = type, .bytes = bytes, .contiguous = true}},
          .cost = 4};
}

CpuTiling Tile(const TilingRequest& request, const Target& target = kTarget) {
  return std::get<CpuTiling>(kCpuKernelRules.tile(request, target));
}

int64_t Tiles(const TilingRequest& request) {
  return CountTiles(request.loops, Tile(request)).constant_term();
}

TEST(CpuTilingTest, SmallKernelsHaveOneTile) {
  EXPECT_EQ(Tiles(Request({100}, 1, 0)), 1);
  EXPECT_EQ(Tiles(Request({1024, 8}, 1, 0)), 1);
}

TEST(CpuTilingTest, LargeKernelsHaveTilesForAllCores) {
  EXPECT_GE(Tiles(Request({1 << 20}, 1, 0)), 4 * kTarget.cores);
  EXPECT_GE(Tiles(Request({1 << 14, 64}, 1, 1)), 4 * kTarget.cores);
  EXPECT_GE(Tiles(Request({1024, 1024}, 1, 0)), kTarget.cores);
}

TEST(CpuTilingTest, VectorsShrinkForWideTypesLongBodiesAndShortLoops) {
  TilingRequest request = Request({4096}, 1, 0);
  EXPECT_EQ(Tile(request).lanes, 32);
  EXPECT_EQ(Tile(request, Target::Cpu(4, 64)).lanes, 64);
  request.cost = 1000;
  EXPECT_EQ(Tile(request).lanes, 8);
  EXPECT_EQ(Tile(Request({4096}, 1, 0, DType::kF64)).lanes, 16);
  EXPECT_EQ(Tile(Request({20}, 1, 0)).lanes, 16);
}

TEST(CpuTilingTest, BlocksAreWholeVectorsAndCoverTheLoops) {
  TilingRequest request = Request({5, 1000, 3000}, 3, 2);
  request.cross_loop = 1;
  const CpuTiling tiling = Tile(request);
  EXPECT_EQ(tiling.vector_tile % tiling.lanes, 0);
  EXPECT_THAT(CountBlocks(request.loops, tiling),
              ElementsAre(5, CeilDiv(1000, tiling.cross_tile),
                          CeilDiv(3000, tiling.vector_tile)));
}

TEST(CpuTilingTest, SymbolicExtentsGiveSymbolicTiles) {
  TilingRequest request = Request({1024, 4096}, 1, 1);
  request.loops.extents[0] = Expr::Symbol("s0");
  const CpuTiling tiling = Tile(request);
  EXPECT_EQ(CountTiles(request.loops, tiling).Evaluate({{"s0", 0}}), 0);
  EXPECT_EQ(CountTiles(request.loops, tiling).Evaluate({{"s0", 8}}), 8);
}

TEST(CpuTilingTest, OnlyAFewLongRowsAreSplit) {
  EXPECT_GE(kCpuKernelRules.split_count(Request({1, 1 << 24}, 1, 1), kTarget),
            kTarget.cores);
  EXPECT_GT(
      kCpuKernelRules.split_count(Request({1000, 1 << 14}, 1, 0), kTarget), 1);
  EXPECT_EQ(kCpuKernelRules.split_count(Request({1, 1000}, 1, 1), kTarget), 1);
  EXPECT_EQ(kCpuKernelRules.split_count(Request({4, 1 << 24}, 1, 1), kTarget),
            1);
  EXPECT_EQ(kCpuKernelRules.split_count(Request({99, 1 << 24}, 1, 1), kTarget),
            1);
}

TEST(CpuTilingTest, LongRowsPersistOnlyToSaveWork) {
  EXPECT_TRUE(kCpuKernelRules.can_persist(Request({64, 768}, 1, 1), kTarget));
  TilingRequest request = Request({64, 50000}, 1, 1);
  EXPECT_FALSE(kCpuKernelRules.can_persist(request, kTarget));
  request.kept_bytes = 4;
  EXPECT_TRUE(kCpuKernelRules.can_persist(request, kTarget));
  request.kept_bytes = 64;
  EXPECT_FALSE(kCpuKernelRules.can_persist(request, kTarget));
}

}  // namespace
}  // namespace ferrite
