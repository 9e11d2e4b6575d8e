#include "ferrite/scheduler/rewrite/common_pieces.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

// A nest whose stores name no buffers, and those buffers in their order.
struct Recipe {
  bool Matches(const Recipe& other) const {
    return nest.loops.extents == other.nest.loops.extents &&
           nest.loops.parallel == other.nest.loops.parallel &&
           nest.body == other.nest.body;
  }

  Nest nest;
  std::vector<int> results;
};

std::optional<Recipe> RecipeOf(const Nest& nest, int first_new) {
  const std::vector<int> written = BuffersOf(nest, Opcode::kStore);
  if (written.empty() || written.front() < first_new) return std::nullopt;
  Recipe recipe = {nest};
  for (Instruction& store : recipe.nest.body) {
    if (store.opcode == Opcode::kStore)
      recipe.results.push_back(std::exchange(store.buffer, kNone));
  }
  return recipe;
}

void Rename(Pieces& pieces, std::span<const int> from,
            std::span<const int> to) {
  for (Piece& piece : pieces) {
    for (Instruction& access : piece.nest.body) {
      const auto found = std::ranges::find(from, access.buffer);
      if (found != from.end()) access.buffer = to[found - from.begin()];
    }
  }
}

}  // namespace

void ShareCommonPieces(std::span<Variant> variants, int first_new) {
  std::vector<Recipe> known;  // whose sources have not changed since
  for (Variant& variant : variants) {
    for (auto piece = variant.pieces.begin(); piece != variant.pieces.end();) {
      for (const int written : BuffersOf(piece->nest, Opcode::kStore)) {
        std::erase_if(known, [&](const Recipe& recipe) {
          return std::ranges::count(recipe.nest.body, written,
                                    &Instruction::buffer) > 0;
        });
      }
      std::optional<Recipe> own = RecipeOf(piece->nest, first_new);
      const auto earlier = std::ranges::find_if(
          known,
          [&](const Recipe& recipe) { return own && own->Matches(recipe); });
      if (earlier != known.end()) {
        piece = variant.pieces.erase(piece);
        Rename(variant.pieces, own->results, earlier->results);
        continue;
      }
      if (own && variant.when.empty()) known.push_back(*std::move(own));
      ++piece;
    }
  }
}

}  // namespace ferrite
