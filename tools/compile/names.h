// Carries a user's text into generated C++, where it stays text.

#ifndef FERRITE_TOOLS_COMPILE_NAMES_H_
#define FERRITE_TOOLS_COMPILE_NAMES_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ferrite::aot {

// Printable ASCII that is safe both in a string literal and in a // comment.
std::string Escape(std::string_view text);

// A string literal that holds `text`.
std::string Literal(std::string_view text);

// The letters and digits of `text`, with one underscore for each run of other
// characters between them. It is never empty, a keyword or a likely macro.
std::string Identifier(std::string_view text);

// Hands out identifiers that all differ.
class Scope {
 public:
  std::string Declare(std::string_view text);

 private:
  std::set<std::string> taken_;
};

// What a library and its parts are called.
struct LibraryNames {
  // Fails unless `stem` is safe in a path, a Makefile and CMake, and
  // `name_space` is empty or like "a::b".
  static absl::StatusOr<LibraryNames> Create(std::string_view stem,
                                             std::string_view name_space);

  // Such as "rms_norm.h", for ".h".
  std::string File(std::string_view suffix) const;
  // Such as "::models::RmsNorm".
  std::string QualifiedClass() const;

  std::string stem;
  std::string name_space;
  std::string class_name;
  // For private symbols. Two libraries share it only if they share a class.
  std::string id;
};

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_NAMES_H_
