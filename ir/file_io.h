// Whole files in and out. An error names the path and the system's cause.

#ifndef FERRITE_IR_FILE_IO_H_
#define FERRITE_IR_FILE_IO_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/byte_stream.h"

namespace ferrite {

// Refuses a Git LFS pointer.
absl::StatusOr<std::string> ReadFile(std::string_view path);

// The first `count` bytes, or all of a shorter file, whatever they are.
absl::StatusOr<std::string> ReadFileStart(std::string_view path, size_t count);

// Fails if `contents`, those of `path`, are the note that Git LFS leaves in
// place of a file that it has not fetched.
absl::Status RefuseLfsPointer(std::string_view path, std::string_view contents);

// Who may read a new file.
enum class Readers : uint8_t { kAsUmaskAllows, kOwnerOnly };

// Creates or replaces the file in one step: no reader sees part of it, and a
// failure leaves the old one whole. A file that is replaced keeps its mode,
// unless the new one is private and the old one was another user's. A symbolic
// link is followed, and stays. A stream is simply written to.
absl::Status ReplaceFile(std::string_view path, std::string_view contents,
                         Readers readers = Readers::kAsUmaskAllows);

// The same, for contents that need never be in memory at once.
absl::Status ReplaceFile(std::string_view path, ByteSource contents,
                         Readers readers = Readers::kAsUmaskAllows);

// Writes to an open descriptor. A failure leaves its cause in errno.
bool WriteAll(int file, std::string_view bytes);

// True for a pipe, a character device, and a name such as /dev/stdout for a
// descriptor of this process: all that can be written without replacing
// anything.
bool IsStream(std::string_view path);

// Creates the file, or overwrites it in place. This is for scratch files; one
// that a user may miss needs ReplaceFile.
absl::Status WriteFile(std::string_view path, std::string_view contents);

}  // namespace ferrite

#endif  // FERRITE_IR_FILE_IO_H_
