#include "ferrite/scheduler/plan/control.h"

#include <string>
#include <variant>

#include "absl/functional/overload.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

std::string ToString(const Control& control) {
  const auto append = [](std::string* text, const Requirement& requirement) {
    absl::StrAppend(text, requirement.expr,
                    requirement.is_equality ? " == 0" : " >= 0");
  };
  return absl::Utf8SafeCEscape(std::visit(
      absl::Overload{
          [](const ReadSizes& read) {
            return "read " + absl::StrJoin(read.names, ", ");
          },
          [](const SetSizes& set) {
            return "set " +
                   absl::StrJoin(set.values, ", ", absl::PairFormatter(" = "));
          },
          [&](const CheckSizes& check) {
            return "check " + absl::StrJoin(check.requirements, ", ", append);
          },
          [](const Reserve&) -> std::string { return "reserve memory"; },
          [](const Jump& jump) {
            return absl::StrCat(
                "go to step ", jump.target,
                jump.unless == 0 ? ""
                                 : absl::StrCat(" if ", jump.unless, " is 0"));
          }},
      control));
}

}  // namespace ferrite
