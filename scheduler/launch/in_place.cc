#include "ferrite/scheduler/launch/in_place.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// True if the only access of `nest` to `buffer` reads what `store` would write.
bool ReadsOnlyInPlace(const Nest& nest, int buffer, const Instruction& store) {
  return std::ranges::all_of(nest.body, [&](const Instruction& access) {
    return access.buffer != buffer ||
           (access.opcode == Opcode::kLoad && access.type == store.type &&
            access.index == store.index && access.offset == kNone &&
            access.mask == kNone);
  });
}

}  // namespace

void UpdateInPlace(std::span<Variant> variants,
                   std::span<const Buffer> buffers) {
  std::vector<Piece*> pieces;
  std::vector<const Piece*> last_user(buffers.size());
  std::vector<int> store_count(buffers.size());
  for (Variant& variant : variants) {
    for (Piece& piece : variant.pieces) {
      pieces.push_back(&piece);
      for (const Instruction& access : piece.nest.body) {
        if (!access.is_access()) continue;
        last_user[access.buffer] = &piece;
        store_count[access.buffer] += access.opcode == Opcode::kStore;
      }
    }
  }

  std::vector<int> names(buffers.size());
  std::iota(names.begin(), names.end(), 0);
  const auto reuse = [&](const Piece& piece, Instruction& store) {
    for (const int dying : BuffersOf(piece.nest, Opcode::kLoad)) {
      if (buffers[dying].is_temporary() && last_user[dying] == &piece &&
          ReadsOnlyInPlace(piece.nest, dying, store)) {
        last_user[dying] = last_user[store.buffer];
        store.buffer = names[store.buffer] = dying;
        return;
      }
    }
  };
  for (Piece* piece : pieces) {
    for (Instruction& access : piece->nest.body) {
      if (access.is_access()) access.buffer = names[access.buffer];
    }
    const bool is_elementwise = piece->arrangement &&
                                piece->arrangement->cross_loop == kNone &&
                                !piece->nest.loops.has_reduced();
    for (Instruction& store : piece->nest.body) {
      if (is_elementwise && store.opcode == Opcode::kStore &&
          buffers[store.buffer].is_temporary() &&
          store_count[store.buffer] == 1)
        reuse(*piece, store);
    }
    for (Placement& result : piece->results)
      result.buffer = names[result.buffer];
  }
}

}  // namespace ferrite
