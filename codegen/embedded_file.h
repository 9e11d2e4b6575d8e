#ifndef FERRITE_CODEGEN_EMBEDDED_FILE_H_
#define FERRITE_CODEGEN_EMBEDDED_FILE_H_

#include "absl/strings/string_view.h"

namespace ferrite {

// A text file that the `ferrite_embed` build rule put in the binary. Both views
// stay valid for the life of the program.
struct EmbeddedFile {
  absl::string_view path;  // As after #include: "hwy/highway.h".
  absl::string_view contents;
};

}  // namespace ferrite

#endif  // FERRITE_CODEGEN_EMBEDDED_FILE_H_
