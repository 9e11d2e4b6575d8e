#include "ferrite/runtime/jit/eviction.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace ferrite::jit {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kBlockBytes = 4096;

// Listing a full cache costs more than a compilation. So this file grows by a
// byte for each block that is added, and the listing waits until they
// come to the limit divided by kRounds.
constexpr std::string_view kLedger = "ledger";
constexpr int kRounds = 16;

struct Item {
  std::vector<fs::path> paths;
  int64_t bytes = 0;
  int64_t used = 0;
};

int64_t Blocks(int64_t bytes) { return bytes / kBlockBytes + 1; }

// All zeros if the file has gone.
struct stat Stat(const fs::path& path) {
  struct stat info = {};
  if (lstat(path.c_str(), &info) != 0) return {};
  return info;
}

// A range-based loop would throw if another process deleted the folder.
std::vector<fs::path> List(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    paths.push_back(at->path());
  }
  return paths;
}

void Measure(const fs::path& path, Item& item) {
  const struct stat info = Stat(path);
  item.bytes += Blocks(info.st_size) * kBlockBytes;
  item.used = std::max<int64_t>(item.used, info.st_mtime);
  if (!S_ISDIR(info.st_mode)) return;
  for (const fs::path& inner : List(path)) Measure(inner, item);
}

bool IsInUse(const fs::path& path) {
  return std::chrono::system_clock::from_time_t(Stat(path).st_mtime) + kInUse >
         std::chrono::system_clock::now();
}

void Evict(const fs::path& folder, int64_t limit) {
  std::map<std::string, Item> items;
  for (const fs::path& path : List(folder)) {
    const std::string name = path.filename();
    Item& item = items[name.substr(0, name.find('.'))];
    item.paths.push_back(path);
    Measure(path, item);
  }
  int64_t total = 0;
  std::vector<Item*> by_age;
  for (auto& [name, item] : items) {
    total += item.bytes;
    by_age.push_back(&item);
  }
  std::ranges::sort(by_age, {}, &Item::used);
  for (Item* item : by_age) {
    if (total <= limit) break;
    // It may have been used since it was listed.
    if (std::ranges::any_of(item->paths, IsInUse)) continue;
    // An entry goes before the folder that it vouches for.
    std::ranges::sort(item->paths);
    std::error_code ignored;
    for (const fs::path& path : item->paths) fs::remove_all(path, ignored);
    total -= item->bytes;
  }
}

}  // namespace

void MarkUsed(const fs::path& entry) {
  utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
}

void MakeRoom(const fs::path& folder, int64_t bytes, int64_t limit) {
  const fs::path ledger = folder / kLedger;
  std::ofstream(ledger, std::ios::app) << std::string(Blocks(bytes), '.');
  // Of those who find it due, the one that deletes the ledger does the work.
  if (Stat(ledger).st_size * kBlockBytes >= limit / kRounds &&
      unlink(ledger.c_str()) == 0) {
    Evict(folder, limit - limit / kRounds);
  }
}

}  // namespace ferrite::jit
