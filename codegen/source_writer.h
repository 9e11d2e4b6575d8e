// Accumulates indented C++ or CUDA source.

#ifndef FERRITE_CODEGEN_SOURCE_WRITER_H_
#define FERRITE_CODEGEN_SOURCE_WRITER_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ferrite {

class SourceWriter {
 public:
  // Writes the pieces as one line.
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    const std::string line = absl::StrCat(pieces...);
    absl::StrAppend(&text_, line.empty() ? "" : indent_, line, "\n");
  }

  // Writes the pieces and an opening brace, and indents what follows.
  template <typename... Pieces>
  void Open(const Pieces&... pieces) {
    Line(pieces..., sizeof...(pieces) == 0 ? "{" : " {");
    indent_ += "  ";
  }

  // Ends the innermost block; `after` follows the brace.
  void Close(std::string_view after = "") {
    indent_.resize(indent_.size() - 2);
    Line("}", after);
  }

  std::string Finish() && { return std::move(text_); }

 private:
  std::string text_;
  std::string indent_;
};

}  // namespace ferrite

#endif  // FERRITE_CODEGEN_SOURCE_WRITER_H_
