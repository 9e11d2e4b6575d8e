#include "ferrite/tests/cached_bounds.h"

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/proto/serialize.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit/digest.h"

namespace ferrite {
namespace {

class Cache {
 public:
  SharedBounds Find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second;
  }

  // Starts afresh when it is full.
  void Add(const std::string& key, SharedBounds bounds) {
    const std::scoped_lock lock(mutex_);
    if (bytes_ > kMostBytes) {
      entries_.clear();
      bytes_ = 0;
    }
    for (const Bounds& output : *bounds)
      bytes_ += sizeof output + 2 * output.low.bytes().size();
    entries_[key] = std::move(bounds);
  }

 private:
  static constexpr size_t kMostBytes = 1 << 30;

  std::mutex mutex_;
  std::map<std::string, SharedBounds> entries_;
  size_t bytes_ = 0;
};

std::string Key(const Graph& graph, const Arguments& call) {
  std::vector<std::string> parts = {
      SerializeGraph(graph),
      absl::StrJoin(call.sizes, ",", absl::PairFormatter("="))};
  for (const Tensor& input : call.inputs) {
    parts.push_back(ToString(input.type()));
    parts.emplace_back();
    input.Stream([&](std::string_view piece) { parts.back() += piece; });
  }
  return jit::DigestList(parts);
}

}  // namespace

absl::StatusOr<SharedBounds> CachedBounds(const Graph& graph,
                                          const Arguments& call) {
  static absl::NoDestructor<Cache> cache;
  const std::string key = Key(graph, call);
  if (SharedBounds known = cache->Find(key)) return known;
  FERRITE_ASSIGN_OR_RETURN(std::vector<Bounds> fresh,
                           InterpretBounds(graph, call.inputs, call.sizes));
  SharedBounds bounds = std::make_shared<std::vector<Bounds>>(std::move(fresh));
  cache->Add(key, bounds);
  return bounds;
}

}  // namespace ferrite
