#include "ferrite/runtime/jit/digest.h"

#include <array>
#include <bit>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ferrite::jit {
namespace {

static_assert(std::endian::native == std::endian::little);

using State = std::array<uint64_t, 8>;

constexpr size_t kBlockBytes = 128;
constexpr size_t kDigestBytes = kDigestLength / 2;

constexpr State kInitial = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b,
                            0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                            0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                            0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

// The order in which each round takes the words of a block.
constexpr uint8_t kSchedule[10][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
    {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
    {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
    {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
    {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
};

// Absorbs `block`, which ends `end` bytes into the message.
void Compress(State& state, std::string_view block, uint64_t end, bool last) {
  uint64_t words[16] = {};
  block.copy(reinterpret_cast<char*>(words), kBlockBytes);
  uint64_t v[16];
  for (int i = 0; i < 8; ++i) {
    v[i] = state[i];
    v[i + 8] = kInitial[i];
  }
  v[12] ^= end;
  if (last) v[14] = ~v[14];

  for (int round = 0; round < 12; ++round) {
    const uint8_t* order = kSchedule[round % 10];
    // Mixes the columns of a 4 x 4 matrix, and then its diagonals.
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const auto cell = [&](int row) -> uint64_t& {
        return v[4 * row + (i + i / 4 * row) % 4];
      };
      uint64_t &a = cell(0), &b = cell(1), &c = cell(2), &d = cell(3);
      d = std::rotr(d ^ (a += b + words[order[2 * i]]), 32);
      b = std::rotr(b ^ (c += d), 24);
      d = std::rotr(d ^ (a += b + words[order[2 * i + 1]]), 16);
      b = std::rotr(b ^ (c += d), 63);
    }
  }
  for (int i = 0; i < 8; ++i) state[i] ^= v[i] ^ v[i + 8];
}

}  // namespace

std::string Digest(std::string_view bytes) {
  State state = kInitial;
  state[0] ^= 0x01010000 | kDigestBytes;  // sequential, with no key
  size_t begin = 0;
  for (; bytes.size() - begin > kBlockBytes; begin += kBlockBytes) {
    Compress(state, bytes.substr(begin), begin + kBlockBytes, /*last=*/false);
  }
  Compress(state, bytes.substr(begin), bytes.size(), /*last=*/true);
  return absl::BytesToHexString(
      {reinterpret_cast<const char*>(state.data()), kDigestBytes});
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
