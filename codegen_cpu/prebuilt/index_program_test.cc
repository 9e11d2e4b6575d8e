#include "ferrite/codegen_cpu/prebuilt/index_program.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/signature.h"
#include "gtest/gtest.h"

namespace ferrite::cpu::prebuilt {
namespace {

constexpr Grid kGrid = {
    .loops = 3, .line_loop = 1, .vector_loop = 2, .lanes = 8};
constexpr int64_t kSizes[] = {7, int64_t{1} << 33};

int64_t Evaluate(const Expr& expr, int64_t outer, int64_t line, int64_t point) {
  return *expr.Substitute(std::vector<Expr>{outer, line, point})
              .Evaluate({{"s0", kSizes[0]}, {"s1", kSizes[1]}});
}

TEST(IndexProgramTest, AgreesWithItsExpressionsAsBlocksMove) {
  const Expr i = Expr::Variable(0), line = Expr::Variable(1),
             point = Expr::Variable(2);
  const Expr small = SizeArgument(0), large = SizeArgument(1);
  const std::vector<Expr> exprs = {
      5,
      small * line + large * i + point,
      line * line - i * line,
      FloorDiv(line - 20, small) * 100 + Mod(line + i, 3) + line,
      FloorDiv(large * line + point, small + 4),
      Min(point, 17) * line + Max(FloorDiv(point, 16), i) + 2 * point};
  IndexProgram program(kGrid, std::size(kSizes));
  std::vector<Index> by_lines, by_vectors;
  for (const Expr& expr : exprs) {
    by_lines.push_back(program.AddIndex(expr));
    by_vectors.push_back(program.AddIndex(expr, /*by_vectors=*/true));
  }
  EXPECT_EQ(by_lines[1].table, kNone);
  EXPECT_NE(by_lines[3].table, kNone);
  std::vector<std::byte> memory(program.scratch_bytes());
  Arena arena(memory.data(), memory.size());
  Indices indices(program, kSizes, arena);
  // Each variable changes at a pace of its own.
  for (int step = 0; step < 60; ++step) {
    const int64_t outer = step / 7, top = step / 2 % 5 * 9,
                  left = step / 3 % 4 * 8;
    const int lines = 1 + step / 5 % 8, vectors = 1 + step / 11;
    indices.Set(0, outer);
    indices.Set(1, top);
    indices.Set(2, left);
    indices.Set(Grid::kLines, lines);
    indices.Set(Grid::kPoints, 8 * vectors - step % 8);
    indices.Update();
    for (size_t e = 0; e < exprs.size(); ++e) {
      SCOPED_TRACE(exprs[e].ToString());
      int64_t firsts[kMostEntries], entries[kMostEntries],
          marks[kMostEntries] = {};
      indices.Tabulate(by_lines[e], lines, firsts);
      indices.Tabulate(by_vectors[e], lines, entries);
      indices.MarkNegative(by_lines[e], lines, 1, marks);
      for (int l = 0; l < lines; ++l) {
        ASSERT_EQ(firsts[l], Evaluate(exprs[e], outer, top + l, left));
        ASSERT_EQ(marks[l], firsts[l] < 0);
        for (int v = 0; v < vectors; ++v)
          ASSERT_EQ(entries[l * vectors + v],
                    Evaluate(exprs[e], outer, top + l, left + 8 * v));
      }
    }
  }
}

}  // namespace
}  // namespace ferrite::cpu::prebuilt
