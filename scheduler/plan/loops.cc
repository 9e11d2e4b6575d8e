#include "ferrite/scheduler/plan/loops.h"

#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

std::string ToString(const Loops& loops) {
  const std::span<const Expr> extents = loops.extents;
  std::string text = ToString(extents.first(loops.parallel));
  if (loops.has_strip()) {
    absl::StrAppend(&text, " in strips up to ", loops.strip_width, " wide,");
  }
  if (loops.has_reduced()) {
    absl::StrAppend(&text, " reducing ",
                    ToString(extents.subspan(loops.parallel)));
  }
  return text;
}

}  // namespace ferrite
