#include "ferrite/scheduler/gpu/tiling.h"

#include <cstdint>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

constexpr Target kHopper = Target::Hopper();

GpuTiling Tile(const TilingRequest& request, const Target& target) {
  return std::get<GpuTiling>(kGpuKernelRules.tile(request, target));
}

// Reads a row-major matrix along its rows. Loop 0 is parallel, and so is loop 1
// unless `parallel` is 1.
TilingRequest Matrix(int64_t rows, int64_t columns, DType dtype, int parallel) {
  return {
      .loops = {{rows, columns}, parallel},
      .hints = {rows, columns},
      .typical_extent = columns,
      .vector_loop = 1,
      .accesses = {{.dtype = dtype,
                    .bytes = 1.0 * rows * columns * ByteSize(dtype),
                    .index = Expr::Variable(0) * columns + Expr::Variable(1),
                    .contiguous = true}},
      .sweeps = 2 - parallel,
      .cost = 10,
      .can_peel = true,
  };
}

TilingRequest KeptRows(int64_t rows, int64_t columns) {
  TilingRequest request = Matrix(rows, columns, DType::kBF16, 1);
  request.persistent = true;
  request.sweeps = 2;
  request.kept_bytes = 2;
  return request;
}

// Reduces a row-major matrix down its columns.
TilingRequest Columns(int64_t rows, int64_t columns) {
  TilingRequest request = Matrix(columns, rows, DType::kBF16, 1);
  request.vector_loop = 0;
  request.accesses[0].index = Expr::Variable(1) * columns + Expr::Variable(0);
  return request;
}

TilingRequest Transpose(int64_t rows, int64_t columns) {
  TilingRequest request = Matrix(rows, columns, DType::kF32, 2);
  request.cross_loop = 0;
  request.accesses.push_back(
      {.bytes = 4.0 * rows * columns,
       .index = Expr::Variable(1) * rows + Expr::Variable(0),
       .transposed = true});
  return request;
}

TEST(GpuTilingTest, VectorsAreAsWideAsAlignmentAllows) {
  const auto lanes = [](int64_t columns, DType dtype) {
    return Tile(Matrix(1000, columns, dtype, 2), kHopper).lanes;
  };
  EXPECT_EQ(lanes(256, DType::kU8), 16);
  EXPECT_EQ(lanes(256, DType::kBF16), 8);
  EXPECT_EQ(lanes(256, DType::kF64), 2);
  EXPECT_EQ(lanes(100, DType::kBF16), 4);
  EXPECT_EQ(lanes(97, DType::kBF16), 1);
}

TEST(GpuTilingTest, AScanDownColumnsNarrowsItsVectorsBeforeItSplits) {
  TilingRequest request = Columns(2048, 1 << 17);
  request.scans = true;
  EXPECT_EQ(Tile(request, kHopper).lanes, 2);
  EXPECT_EQ(kGpuKernelRules.split_count(request, kHopper), 1);
}

TEST(GpuTilingTest, LongOddRowsArePeeled) {
  TilingRequest request = Matrix(1000, 50257, DType::kBF16, 1);
  const GpuTiling tiling = Tile(request, kHopper);
  EXPECT_EQ(tiling.lanes, 8);
  EXPECT_EQ(tiling.peel, Expr::Variable(0) * 50257);

  request.can_peel = false;
  EXPECT_EQ(Tile(request, kHopper).lanes, 1);
}

TEST(GpuTilingTest, ShortOddRowsArePeeledUnlessReduced) {
  EXPECT_TRUE(Tile(Matrix(1000, 197, DType::kBF16, 2), kHopper).peel);
  EXPECT_FALSE(Tile(Matrix(1000, 197, DType::kBF16, 1), kHopper).peel);
}

TEST(GpuTilingTest, LoadsShiftOnlyWhereAlignedVectorsWouldBeTooNarrow) {
  const auto lanes = [](int64_t columns, DType dtype) {
    TilingRequest request = Matrix(1000, columns, dtype, 1);
    request.accesses[0].shifts = true;
    return Tile(request, kHopper).lanes;
  };
  EXPECT_EQ(lanes(197, DType::kBF16), 8);
  EXPECT_EQ(lanes(198, DType::kBF16), 2);
  EXPECT_EQ(lanes(197, DType::kF32), 1);
}

TEST(GpuTilingTest, AnEmptyPeeledLoopHasNoTiles) {
  const Expr columns = Expr::Symbol("n");
  TilingRequest request = Matrix(1000, 1001, DType::kF32, 2);
  request.loops.extents[1] = columns;
  request.accesses[0].index = Expr::Variable(0) * columns + Expr::Variable(1);
  const GpuTiling tiling = Tile(request, kHopper);
  ASSERT_TRUE(tiling.peel.has_value());
  EXPECT_EQ(CountTiles(request.loops, tiling).Evaluate({{"n", 0}}), 0);
  EXPECT_GT(CountTiles(request.loops, tiling).Evaluate({{"n", 1}}), 0);
}

TEST(GpuTilingTest, RowsPersistWhileTheyFitInRegisters) {
  EXPECT_TRUE(kGpuKernelRules.can_persist(KeptRows(4096, 16384), kHopper));
  EXPECT_FALSE(kGpuKernelRules.can_persist(KeptRows(4096, 65536), kHopper));
}

TEST(GpuTilingTest, LongerRowsAreCachedAsFarAsTheyFit) {
  TilingRequest request = Matrix(4096, 65536, DType::kBF16, 1);
  EXPECT_EQ(Tile(request, kHopper).cached_bytes, 0);
  request.sweeps = 2;
  Target older = kHopper;
  older.cluster_blocks = 1;
  EXPECT_EQ(Tile(request, older).cached_bytes, 2 * 65536);
  EXPECT_EQ(Tile(request, older).row_blocks, 1);
  older.shared_bytes = 99 << 10;
  EXPECT_LT(Tile(request, older).cached_bytes, 99 << 10);
}

TEST(GpuTilingTest, AClusterHoldsAWholeRow) {
  for (const int64_t columns : {65536, 100001, 262144}) {
    for (const DType dtype : {DType::kBF16, DType::kF32}) {
      TilingRequest request = Matrix(4096, columns, dtype, 1);
      EXPECT_EQ(Tile(request, kHopper).row_blocks, 1);
      request.sweeps = 2;
      const GpuTiling tiling = Tile(request, kHopper);
      EXPECT_GT(tiling.row_blocks, 1);
      EXPECT_LE(tiling.row_blocks, 8);
      EXPECT_EQ(CountTiles(request.loops, tiling), 4096 * tiling.row_blocks);
      EXPECT_GE(tiling.cached_bytes * tiling.row_blocks,
                columns * ByteSize(dtype));
    }
  }
}

TEST(GpuTilingTest, ClustersSpareFewRowsASplit) {
  const TilingRequest request = Matrix(32, 1 << 20, DType::kF32, 1);
  EXPECT_EQ(kGpuKernelRules.split_count(request, kHopper), 1);
  Target older = kHopper;
  older.cluster_blocks = 1;
  EXPECT_GT(kGpuKernelRules.split_count(request, older), 1);
}

TEST(GpuTilingTest, OnlyWorkThatLeavesTheMachineIdleIsSplit) {
  const auto parts = [](const TilingRequest& request) {
    return kGpuKernelRules.split_count(request, kHopper);
  };
  EXPECT_GE(parts(Matrix(4, 1 << 24, DType::kF32, 1)) * 4, kHopper.cores);
  EXPECT_GE(parts(Columns(1 << 20, 96)), kHopper.cores);
  EXPECT_EQ(parts(Matrix(4096, 1 << 16, DType::kF32, 1)), 1);
  EXPECT_EQ(parts(Matrix(1, 4096, DType::kF32, 1)), 1);
}

TEST(GpuTilingTest, ANarrowLoopGoesIntoATileWhole) {
  EXPECT_EQ(Tile(Transpose(3, 50176), kHopper).cross_tile, 3);
  EXPECT_EQ(Tile(Transpose(50176, 3), kHopper).vector_tile, 3);
  EXPECT_EQ(Tile(Transpose(4, 4), kHopper).cross_loop, kNone);
}

TEST(GpuTilingTest, EveryBlockIsOneThatAGpuCanRun) {
  const std::vector<int64_t> extents = {1,   2,    3,    10,    33,     96,
                                        197, 1000, 4096, 50257, 1 << 22};
  for (const int64_t rows : extents) {
    for (const int64_t columns : extents) {
      for (const TilingRequest& request :
           {Matrix(rows, columns, DType::kU8, 2),
            Matrix(rows, columns, DType::kF64, 1), KeptRows(rows, columns),
            Columns(rows, columns), Transpose(rows, columns)}) {
        SCOPED_TRACE(testing::Message() << rows << " by " << columns);
        const GpuTiling tiling = Tile(request, kHopper);
        const int sharing = tiling.reduced_threads;
        EXPECT_LE(tiling.parallel_threads * sharing, 1024);
        EXPECT_GE(tiling.steps, 1);
        EXPECT_GE(CountTiles(request.loops, tiling).AsConstant(), 1);
        if (request.loops.is_reduced(tiling.vector_loop)) {
          EXPECT_TRUE(32 % sharing == 0 ||
                      (sharing % 32 == 0 && tiling.parallel_threads == 1));
        }
      }
    }
  }
}

}  // namespace
}  // namespace ferrite
