#include "ferrite/runtime/jit/digest.h"

#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "sodium/core.h"
#include "sodium/crypto_generichash_blake2b.h"

namespace ferrite::jit {

std::string Digest(std::string_view bytes) {
  return Digest([&](ByteSink sink) { sink(bytes); });
}

std::string Digest(ByteSource bytes) {
  // It picks the fastest implementation, and all give the same hash.
  [[maybe_unused]] static const int kInitialized = sodium_init();
  std::string hash(kDigestLength / 2, '\0');
  crypto_generichash_blake2b_state state;
  crypto_generichash_blake2b_init(&state, /*key=*/nullptr, 0, hash.size());
  bytes([&](std::string_view piece) {
    crypto_generichash_blake2b_update(
        &state, reinterpret_cast<const unsigned char*>(piece.data()),
        piece.size());
  });
  crypto_generichash_blake2b_final(
      &state, reinterpret_cast<unsigned char*>(hash.data()), hash.size());
  return absl::BytesToHexString(hash);
}

std::string DigestList(std::span<const std::string> items) {
  std::string joined;
  for (const std::string& item : items) {
    absl::StrAppend(&joined, item.size(), ":", item);
  }
  return Digest(joined);
}

std::string DigestFiles(std::span<const EmbeddedFile> files) {
  std::vector<std::string> items;
  for (const EmbeddedFile& file : files) {
    items.emplace_back(file.path);
    items.push_back(Digest(file.contents));
  }
  return DigestList(items);
}

std::string ChecksumFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string piece(64 << 10, '\0');
  absl::crc32c_t crc{0};
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0)
    crc = absl::ExtendCrc32c(crc, {piece.data(), piece.data() + file.gcount()});
  return absl::StrCat(crc);
}

}  // namespace ferrite::jit
