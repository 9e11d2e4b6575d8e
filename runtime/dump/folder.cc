#include "ferrite/runtime/dump/folder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/jit/digest.h"

namespace ferrite {
namespace {

namespace fs = std::filesystem;

// A dump stays whole unless it saves this much, with tensors of this size.
constexpr uint64_t kLeastSavedBytes = 1 << 20;
constexpr uint64_t kLeastSharedBytes = 16 << 10;

// The large tensors that the other dumps of a folder hold.
class Neighbours {
 public:
  explicit Neighbours(const fs::path& own) {
    std::error_code error;
    for (fs::directory_iterator entry(own.parent_path(), error), end;
         !error && entry != end; entry.increment(error)) {
      // One that cannot be read has nothing to share.
      if (entry->path() != own && entry->path().extension() == kDumpExtension)
        Index(entry->path()).IgnoreError();
    }
  }

  std::optional<proto::BlobLocation> Find(const Tensor& tensor,
                                          uint32_t checksum) {
    for (auto [entry, end] =
             blobs_.equal_range({tensor.bytes().size(), checksum});
         entry != end; ++entry) {
      proto::BlobLocation own = entry->second;
      const absl::StatusOr<Tensor> held =
          readers_.at(std::exchange(own.file, ""))
              .ReadBlob(own, tensor.dtype(), tensor.shape(), "a tensor");
      const bool is_same = held.ok() && *held == tensor;
      tensor.Evict();
      if (held.ok()) held->Evict();
      if (is_same) return entry->second;
    }
    return std::nullopt;
  }

 private:
  absl::Status Index(const fs::path& path) {
    FERRITE_ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path.native()));
    FERRITE_ASSIGN_OR_RETURN(auto reader, proto::ContainerReader::Open(
                                              kDumpFile, file->bytes(), file));
    FERRITE_ASSIGN_OR_RETURN(auto blobs, ListBlobs(reader));
    for (proto::BlobLocation& blob : blobs) {
      if (!blob.file.empty() || blob.size < kLeastSharedBytes) continue;
      blob.file = path.filename();
      blobs_.emplace(std::pair(blob.size, blob.crc32c), blob);
    }
    readers_.emplace(path.filename(), std::move(reader));
    return absl::OkStatus();
  }

  std::map<std::string, proto::ContainerReader> readers_;
  std::multimap<std::pair<uint64_t, uint32_t>, proto::BlobLocation> blobs_;
};

// For each tensor that `dump` would hold, in order, where a neighbour has it.
using Sharing = std::vector<std::optional<proto::BlobLocation>>;

absl::Status Save(const Dump& dump, const Sharing& sharing,
                  const std::string& path) {
  size_t next = 0;
  return SaveDump(dump, path, [&](const Tensor&, uint32_t) {
    return next < sharing.size() ? sharing[next++] : std::nullopt;
  });
}

}  // namespace

std::string RecordedName(const Dump& call) {
  constexpr size_t kLongestStem = 64;
  constexpr size_t kDigits = 12;
  std::string stem = call.graph.name.substr(0, kLongestStem);
  std::ranges::replace_if(
      stem, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  const std::string digest =
      jit::Digest([&](ByteSink sink) { WriteDump(call, sink); });
  return absl::StrCat(stem.empty() ? "graph" : stem, "-",
                      digest.substr(0, kDigits), kDumpExtension);
}

absl::StatusOr<std::string> AddToFolder(const Dump& call,
                                        const std::string& folder) {
  std::string path = fs::path(folder) / RecordedName(call);
  // An earlier dump of this call serves as well, and may have outputs to lose.
  if (std::error_code ignored; fs::exists(path, ignored)) return path;
  Neighbours neighbours(path);
  Sharing sharing;
  uint64_t saved = 0;
  WriteDump(
      call, [](std::string_view) {},
      [&](const Tensor& tensor, uint32_t checksum) {
        const auto& found =
            sharing.emplace_back(neighbours.Find(tensor, checksum));
        saved += found ? found->size : 0;
        return proto::BlobLocation();
      });
  if (saved < kLeastSavedBytes) sharing.clear();
  FERRITE_RETURN_IF_ERROR(Save(call, sharing, path));
  return path;
}

// Others may name its tensors by now, so those must stay where they are.
absl::Status CompleteInFolder(const Dump& dump, const std::string& path) {
  const auto read = [&]() -> absl::StatusOr<std::vector<proto::BlobLocation>> {
    FERRITE_ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path));
    FERRITE_ASSIGN_OR_RETURN(const auto reader, proto::ContainerReader::Open(
                                                    kDumpFile, file->bytes()));
    return ListBlobs(reader);
  };
  Sharing sharing;
  for (proto::BlobLocation& blob :
       read().value_or(std::vector<proto::BlobLocation>())) {
    sharing.push_back(blob.file.empty() ? std::nullopt
                                        : std::optional(std::move(blob)));
  }
  return Save(dump, sharing, path);
}

}  // namespace ferrite
