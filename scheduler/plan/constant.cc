#include "ferrite/scheduler/plan/constant.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

// What each point of `loop` adds to `index`, whose terms have one variable
// each.
std::vector<int64_t> Offsets(const Expr& index, int loop, int64_t extent) {
  const Expr own = SelectTerms(
      index, [&](const Expr& term) { return term.HasVariable(loop); });
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < extent; ++i)
    offsets.push_back(
        own.Substitute(std::vector<Expr>(loop + 1, i)).constant_term());
  return offsets;
}

// Fills the panels of `columns`. The element of `bytes` bytes at a depth and a
// column is the one that `from` holds at the sum of their offsets and `start`.
// The recursion makes that size a constant.
template <int kBytes = 1>
void FillPanels(int bytes, const std::byte* from, int64_t start,
                std::span<const int64_t> depths,
                std::span<const int64_t> columns, std::byte* to) {
  if constexpr (kBytes < 16) {
    if (bytes != kBytes)
      return FillPanels<2 * kBytes>(bytes, from, start, depths, columns, to);
  }
  // A square at a time, so that either layout is read in whole cache lines.
  for (size_t top = 0; top < depths.size(); top += kPanelWidth) {
    const size_t bottom = std::min(top + kPanelWidth, depths.size());
    for (size_t left = 0; left < columns.size(); left += kPanelWidth) {
      const size_t width = std::min<size_t>(kPanelWidth, columns.size() - left);
      for (size_t depth = top; depth < bottom; ++depth) {
        std::byte* row =
            to + (left * depths.size() + depth * kPanelWidth) * kBytes;
        const int64_t first = start + depths[depth];
        for (size_t i = 0; i < width; ++i) {
          std::memcpy(row + i * kBytes,
                      from + (first + columns[left + i]) * kBytes, kBytes);
        }
      }
    }
  }
}

}  // namespace

int64_t BytesOf(const Buffer& constant) {
  return Product(constant.type.shape).constant_term() *
         ByteSize(constant.type.dtype);
}

void StreamConstant(const Buffer& constant, ByteSink sink) {
  constexpr int64_t kPieceBytes = 4 << 20;
  const Tensor& source = *constant.data;
  if (!constant.packing) return source.Stream(sink);
  const Expr& index = constant.packing->source_index;
  const Shape& shape = constant.type.shape;
  const int width = ByteSize(source.dtype());
  const std::vector<int64_t> columns =
      Offsets(index, kNLoop, constant.packing->columns);
  const std::vector<int64_t> depths =
      Offsets(index, kKLoop, shape[2].constant_term());
  const int64_t column_bytes = std::max<int64_t>(std::ssize(depths) * width, 1);
  const int64_t step =
      RoundUp(DivideUp(kPieceBytes, column_bytes), kPanelWidth);
  std::string piece;
  for (const int64_t batch :
       Offsets(index, kBatchLoop, shape[0].constant_term())) {
    for (int64_t first = 0; first < std::ssize(columns); first += step) {
      const int64_t count = std::min(step, std::ssize(columns) - first);
      piece.assign(RoundUp(count, kPanelWidth) * std::ssize(depths) * width, 0);
      FillPanels(width, source.bytes().data(), index.constant_term() + batch,
                 depths, std::span(columns).subspan(first, count),
                 reinterpret_cast<std::byte*>(piece.data()));
      source.Evict();
      sink(piece);
    }
  }
}

}  // namespace ferrite
