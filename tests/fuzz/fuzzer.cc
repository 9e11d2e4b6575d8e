// The entry points for libFuzzer. --reader=EXTENSION chooses what is fuzzed.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/tests/fuzz/mutation.h"
#include "ferrite/tests/fuzz/readers.h"

namespace {

using ferrite::fuzz::Reader;

const Reader* reader = nullptr;

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const std::string_view word : std::span(*argv, *argc)) {
    for (const Reader& known : ferrite::fuzz::Readers()) {
      if (word == absl::StrCat("--reader=", known.extension)) reader = &known;
    }
  }
  if (reader != nullptr) return 0;
  std::cerr << "give --reader=EXTENSION, as tests/fuzz/run does\n";
  std::exit(2);
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                               unsigned seed) {
  std::mt19937 random(seed);
  const bool is_blind = random() % 3 == 0;
  if (is_blind) size = LLVMFuzzerMutate(data, size, max_size);
  std::string file(data, data + size);
  if (!is_blind) {
    file = ferrite::fuzz::Mutate(std::move(file), reader->syntax, random);
  } else if (reader->syntax == Reader::Syntax::kContainer) {
    ferrite::fuzz::Reseal(file);
  }
  return file.copy(reinterpret_cast<char*>(data), max_size);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::StatusOr<bool> taken =
      reader->check({reinterpret_cast<const char*>(data), size});
  if (taken.ok()) return 0;
  std::cerr << "BROKEN: " << taken.status().message() << "\n";
  std::abort();
}

}  // extern "C"
