#include "ferrite/tools/compile/data_file.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::aot {
namespace {

// Build tools do not see through .incbin, so the digest makes this file change
// whenever the data does.
constexpr std::string_view kAssembly = R"(// $0
// Links the data whose BLAKE2b-256 digest is
// $1.

// The assembler looks in the folders that -I names.
#ifndef FERRITE_DATA_FILE
#define FERRITE_DATA_FILE "$2"
#endif

  .section .rodata.$3, "a", %progbits
  .balign $4
  .globl $3
  .hidden $3
  .type $3, %object
$3:
  .incbin FERRITE_DATA_FILE
  .size $3, . - $3

  .section .note.GNU-stack, "", %progbits
)";

}  // namespace

DataFile::DataFile(const LibraryNames& names)
    : names_(names), symbol_(absl::StrCat("ferrite_", names.id, "_data")) {}

std::string DataFile::Add(std::string_view bytes) {
  const auto [entry, is_new] = offsets_.try_emplace(jit::Digest(bytes), size());
  if (is_new) {
    bytes_ += bytes;
    bytes_.resize((size() + kBufferAlignment - 1) / kBufferAlignment *
                  kBufferAlignment);
  }
  return absl::StrCat(symbol_, " + ", entry->second);
}

std::string DataFile::Declaration() const {
  return absl::StrCat("extern \"C\" const unsigned char ", symbol_, "[];");
}

void DataFile::MoveTo(Files& files) && {
  const std::string path = names_.File(".data.bin");
  files[names_.File(".data.S")] = absl::Substitute(
      kAssembly, kBanner, jit::Digest(bytes_), path, symbol_, kBufferAlignment);
  files[path] = std::move(bytes_);
}

}  // namespace ferrite::aot
