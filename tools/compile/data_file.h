// A library's constants and GPU code. They reach the linker as one binary file
// that the assembler includes, so their size costs the compiler nothing.

#ifndef FERRITE_TOOLS_COMPILE_DATA_FILE_H_
#define FERRITE_TOOLS_COMPILE_DATA_FILE_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "ferrite/tools/compile/files.h"
#include "ferrite/tools/compile/names.h"

namespace ferrite::aot {

class DataFile {
 public:
  explicit DataFile(const LibraryNames& names);

  // Returns a C++ constant expression for the address of a copy of `bytes`, at
  // a multiple of kBufferAlignment. Equal contents share one copy.
  std::string Add(std::string_view bytes);

  // The array that those expressions name, and its declaration.
  const std::string& symbol() const { return symbol_; }
  std::string Declaration() const;

  int64_t size() const { return bytes_.size(); }

  // Adds NAME.data.bin and NAME.data.S.
  void MoveTo(Files& files) &&;

 private:
  const LibraryNames& names_;
  std::string symbol_;
  std::string bytes_;
  std::map<std::string, int64_t> offsets_;  // by digest
};

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_DATA_FILE_H_
