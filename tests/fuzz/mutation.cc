#include "ferrite/tests/fuzz/mutation.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/registry.h"
#include "ferrite/tests/fuzz/readers.h"
#include "google/protobuf/unknown_field_set.h"

namespace ferrite::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

// A container's preamble, as docs/text-form.md gives it.
constexpr size_t kChecksumAt = 12, kSizeAt = 16, kHeaderAt = 24,
                 kBlobAlignment = 64;

int64_t AnyNumber(std::mt19937& random) {
  if (random() % 2 == 0) return static_cast<int>(random() % 24) - 4;
  const uint64_t power = uint64_t{1} << random() % 64;
  const uint64_t near = power - random() % 2;
  return static_cast<int64_t>(random() % 4 == 0 ? -near : near);
}

// An operator's name, or one of its attributes'.
std::string AnyName(std::mt19937& random) {
  const auto& operators = StandardRegistry().operators();
  const auto& [name, op] =
      *std::next(operators.begin(), random() % operators.size());
  if (op.parameters.empty() || random() % 4 != 0) return std::string(name);
  return std::string(op.parameters[random() % op.parameters.size()].name);
}

std::string MutateBytes(std::string bytes, std::mt19937& random) {
  if (bytes.empty()) return AnyName(random);
  const size_t at = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      return bytes.erase(at, 1 + random() % 4);
    case 1: {
      const size_t from = random() % bytes.size();
      return bytes.insert(at, bytes.substr(from, random() % 16));
    }
    default:
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
      return bytes;
  }
}

std::string MutateText(std::string text, std::mt19937& random) {
  std::vector<std::string_view> words;
  for (const std::string_view word : absl::StrSplit(
           text, absl::ByAnyChar(" \n,:=()[]{}"), absl::SkipEmpty())) {
    words.push_back(word);
  }
  if (words.empty() || random() % 4 == 0) return MutateBytes(text, random);
  const std::string_view word = words[random() % words.size()];
  const size_t at = word.data() - text.data();
  std::string other(words[random() % words.size()]);
  if (absl::ascii_isdigit(word.back()) && !absl::ascii_isalpha(word.front()) &&
      random() % 4 != 0) {
    other = absl::StrCat(AnyNumber(random));
  } else if (text[at + word.size()] == '(') {
    other = AnyName(random);
  } else if (DTypeFromName(word)) {
    other = Name(kAllDTypes[random() % std::size(kAllDTypes)]);
  }
  return text.replace(at, word.size(), other);
}

// Needs no schema: whatever parses as a message is taken for one.
std::string MutateMessage(std::string bytes, std::mt19937& random) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes) || fields.empty() || random() % 32 == 0) {
    return random() % 2 == 0 ? AnyName(random) : MutateBytes(bytes, random);
  }
  // Most of what matters is in the longer fields.
  const auto length = [&](int i) {
    const UnknownField& field = fields.field(i);
    return field.type() == UnknownField::TYPE_LENGTH_DELIMITED
               ? field.length_delimited().size()
               : 0;
  };
  int chosen = random() % fields.field_count();
  for (int draws = random() % 4; draws > 0; --draws) {
    const int other = random() % fields.field_count();
    if (length(other) > length(chosen)) chosen = other;
  }
  UnknownField& field = *fields.mutable_field(chosen);
  if (random() % 16 == 0) {
    fields.DeleteSubrange(chosen, 1);
  } else if (random() % 16 == 0) {
    UnknownFieldSet copy;
    copy.AddField(field);
    fields.MergeFrom(copy);
  } else if (field.type() == UnknownField::TYPE_VARINT) {
    field.set_varint(AnyNumber(random));
  } else if (field.type() == UnknownField::TYPE_FIXED32) {
    field.set_fixed32(random());
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    std::string inner(field.length_delimited());
    if (const int64_t number = AnyNumber(random);
        inner.size() % 8 == 0 && !inner.empty() && random() % 4 == 0) {
      // It may be a list of extents.
      std::memcpy(&inner[random() % inner.size() / 8 * 8], &number, 8);
    } else {
      inner = MutateMessage(inner, random);
    }
    field.set_length_delimited(inner);
  }
  fields.SerializeToString(&bytes);
  return bytes;
}

// Nothing if the file is shorter than it says.
std::optional<std::string> HeaderOf(const std::string& container) {
  uint64_t size = 0;
  if (container.size() < kHeaderAt) return std::nullopt;
  std::memcpy(&size, &container[kSizeAt], sizeof size);
  if (size > container.size() - kHeaderAt) return std::nullopt;
  return container.substr(kHeaderAt, size);
}

std::string MutateContainer(const std::string& file, std::mt19937& random) {
  const std::optional<std::string> old = HeaderOf(file);
  if (!old || random() % 16 == 0) return MutateBytes(file, random);
  const auto blobs_at = [](size_t header) {
    return (kHeaderAt + header + kBlobAlignment - 1) / kBlobAlignment *
           kBlobAlignment;
  };
  std::string result = file.substr(0, kHeaderAt) + MutateMessage(*old, random);
  const uint64_t size = result.size() - kHeaderAt;
  std::memcpy(&result[kSizeAt], &size, sizeof size);
  result.resize(blobs_at(size));
  result += file.substr(std::min(blobs_at(old->size()), file.size()));
  Reseal(result);
  return result;
}

}  // namespace

std::string Mutate(std::string file, Reader::Syntax syntax,
                   std::mt19937& random) {
  switch (syntax) {
    case Reader::Syntax::kText:
      return MutateText(std::move(file), random);
    case Reader::Syntax::kMessage:
      return MutateMessage(std::move(file), random);
    case Reader::Syntax::kContainer:
      return MutateContainer(file, random);
    case Reader::Syntax::kBytes:
      break;
  }
  return MutateBytes(std::move(file), random);
}

void Reseal(std::string& container) {
  const std::optional<std::string> header = HeaderOf(container);
  if (!header) return;
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(*header));
  std::memcpy(&container[kChecksumAt], &checksum, sizeof checksum);
}

}  // namespace ferrite::fuzz
