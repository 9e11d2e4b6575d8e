#include "ferrite/scheduler/nest/variant.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace ferrite {

std::string ToString(const Pieces& pieces) {
  std::string text;
  for (const Piece& piece : pieces) {
    if (piece.arrangement)
      absl::StrAppend(&text, "# lanes ", ToString(*piece.arrangement), "\n");
    text += ToString(piece.nest);
  }
  return text;
}

std::string ToString(const Variant& variant) {
  if (variant.when.empty()) return ToString(variant.pieces);
  return absl::StrCat("# if ", ToString(variant.when), "\n",
                      ToString(variant.pieces));
}

}  // namespace ferrite
