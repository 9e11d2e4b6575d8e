// A hash that is strong enough to name things by their contents.

#ifndef FERRITE_RUNTIME_JIT_DIGEST_H_
#define FERRITE_RUNTIME_JIT_DIGEST_H_

#include <span>
#include <string>
#include <string_view>

#include "ferrite/codegen/embedded_file.h"
#include "ferrite/ir/byte_stream.h"

namespace ferrite::jit {

inline constexpr int kDigestLength = 64;

// BLAKE2b-256 (RFC 7693), in hexadecimal.
std::string Digest(std::string_view bytes);
std::string Digest(ByteSource bytes);

// These differ for any two lists, even if their items join to the same text.
std::string DigestList(std::span<const std::string> items);
std::string DigestFiles(std::span<const EmbeddedFile> files);

// The CRC-32C of a file, which is read in pieces. It finds accidental damage
// at the speed of reading. A missing file counts as an empty one.
std::string ChecksumFile(const std::string& path);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_DIGEST_H_
