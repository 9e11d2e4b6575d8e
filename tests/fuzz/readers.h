// Each reader of files, with what must hold whatever it is given.

#ifndef FERRITE_TESTS_FUZZ_READERS_H_
#define FERRITE_TESTS_FUZZ_READERS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

namespace ferrite::fuzz {

struct Reader {
  enum class Syntax : uint8_t { kText, kBytes, kMessage, kContainer };

  std::string_view extension;  // without its dot
  Syntax syntax;
  // Returns whether the reader took the file. It is an error if a refusal names
  // no cause, or if what was read is invalid or changes when it is saved and
  // read again.
  absl::StatusOr<bool> (*check)(std::string_view file);
};

std::span<const Reader> Readers();

}  // namespace ferrite::fuzz

#endif  // FERRITE_TESTS_FUZZ_READERS_H_
