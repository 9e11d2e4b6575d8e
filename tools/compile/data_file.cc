#include "ferrite/tools/compile/data_file.h"

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/graph.h"
#include "ferrite/runtime/aot/weights.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/scheduler/plan/constant.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/tools/compile/options.h"

namespace ferrite::aot {
namespace {

// Build tools do not see through .incbin, so the digest makes this file change
// whenever the data does.
constexpr std::string_view kAssembly = R"(// $0
// Links the data whose fingerprint is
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

constexpr std::string_view kWeights =
    R"(#include "ferrite/runtime/aot/weights.h"

extern "C" const unsigned char $0[];

namespace ferrite::aot::$1 {

constexpr ::std::array<::std::int64_t, $2> kInitialValues = {$3};
constexpr Weights kWeights = {$4, $5, $6, $7, kInitialValues};

}  // namespace ferrite::aot::$1
)";

// Code and its data must lie within 2 GiB of each other.
constexpr int64_t kMostLinkedBytes = 2'000'000'000;

std::string Padding(int64_t size) {
  return std::string(RoundUp(size, kBufferAlignment) - size, '\0');
}

// The contents of a file with `start` and then `constants`.
LargeFile FileOf(std::string start, std::vector<Buffer> constants) {
  return [start = std::move(start),
          constants = std::move(constants)](ByteSink sink) {
    sink(start);
    for (const Buffer& constant : constants) {
      StreamConstant(constant, sink);
      sink(Padding(BytesOf(constant)));
    }
  };
}

}  // namespace

DataFile::DataFile(const LibraryOptions& options)
    : options_(options),
      symbol_(absl::StrCat("ferrite_", options.names.id, "_data")) {}

std::string DataFile::AddCode(std::string_view image) {
  size_t position = code_.find(image);
  if (position == std::string::npos || position % kBufferAlignment != 0) {
    position = code_.size();
    absl::StrAppend(&code_, image, Padding(std::ssize(image)));
  }
  return absl::StrCat(symbol_, " + ", position);
}

int64_t DataFile::AddConstant(const Buffer& constant) {
  const std::optional<Packing>& packing = constant.packing;
  const std::string layout =
      packing ? absl::StrCat(ToString(constant.type), packing->source_index,
                             " ", packing->columns)
              : "";
  const auto [seen, is_unseen] =
      seen_.try_emplace({constant.data.get(), layout});
  if (!is_unseen) return seen->second;
  // This keeps the tensor's address from passing to another.
  sources_.push_back(constant.data);
  const std::string digest =
      jit::Digest([&](ByteSink sink) { StreamConstant(constant, sink); });
  const auto [entry, is_new] = positions_.try_emplace(digest, weight_bytes_);
  if (is_new) {
    constants_.push_back(constant);
    digests_ += digest;
    weight_bytes_ += RoundUp(BytesOf(constant), kBufferAlignment);
  }
  return seen->second = entry->second;
}

std::string DataFile::Finish(const Graph& graph, GeneratedLibrary& library) {
  std::vector<int64_t> initial;
  for (const GraphInput& input : graph.inputs) {
    initial.push_back(input.initial
                          ? AddConstant({.type = input.initial->type(),
                                         .data = input.initial})
                          : -1);
  }
  const LibraryNames& names = options_.names;
  const bool is_linked =
      !options_.weights_in_file && weight_bytes_ <= kMostLinkedBytes;
  const std::string stamp =
      absl::StrCat("# ", kBanner, " ", jit::Digest(digests_), "\n");
  library.large_files[names.File(".data.bin")] =
      FileOf(code_, is_linked ? constants_ : std::vector<Buffer>());
  // A build system that names a folder counts on the file.
  if (!is_linked || !options_.weights_folder.empty()) {
    static_assert(Weights::kStampBytes == kBufferAlignment);
    library.large_files[names.File(".firw")] =
        FileOf(stamp + Padding(std::ssize(stamp)),
               is_linked ? std::vector<Buffer>() : constants_);
  }
  library.files[names.File(".data.S")] = absl::Substitute(
      kAssembly, kBanner, jit::Digest(code_ + (is_linked ? digests_ : "")),
      names.File(".data.bin"), symbol_, kBufferAlignment);
  return absl::Substitute(
      kWeights, symbol_, names.id, initial.size(), absl::StrJoin(initial, ", "),
      is_linked ? absl::StrCat(symbol_, " + ", code_.size()) : "nullptr",
      weight_bytes_,
      Literal(is_linked ? "" : options_.weights_folder + names.File(".firw")),
      Literal(is_linked ? "" : stamp));
}

}  // namespace ferrite::aot
