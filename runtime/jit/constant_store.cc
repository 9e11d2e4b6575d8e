#include "ferrite/runtime/jit/constant_store.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/scheduler/plan/constant.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {
namespace {

// A CPU can read a constant where it lies. A copy is better aligned, which
// matters for what is read often: what is small, or an operand of a template.
std::vector<bool> ConstantsToUseInPlace(const Plan& plan) {
  constexpr size_t kLeastBytes = 4 << 20;
  std::vector<bool> in_place;
  for (const Buffer& buffer : plan.buffers) {
    in_place.push_back(plan.target.device == Device::kCpu &&
                       buffer.data != nullptr && !buffer.data->is_borrowed() &&
                       buffer.data->bytes().size() >= kLeastBytes);
  }
  for (const Step& step : plan.steps) {
    if (step.kernel != kNone &&
        As<TemplateKernel>(plan.kernels[step.kernel]) == nullptr)
      continue;
    for (const int buffer : step.buffers) in_place[buffer] = false;
  }
  return in_place;
}

// Equal constants have equal keys, and others rarely do.
using Key = std::tuple<int, int, int64_t, bool, std::string>;

Key KeyOf(const Buffer& constant, DLDevice device) {
  constexpr size_t kSampleBytes = 256;
  const auto sample = constant.data->bytes().last(kSampleBytes);
  return {
      device.device_type, device.device_id, BytesOf(constant),
      constant.packing.has_value(),
      std::string(reinterpret_cast<const char*>(sample.data()), sample.size())};
}

// The large constants that some program still holds.
class Registry {
 public:
  std::vector<Memory> Find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    std::vector<Memory> found;
    for (auto [entry, end] = entries_.equal_range(key); entry != end; ++entry) {
      if (Memory memory = entry->second.lock())
        found.push_back(std::move(memory));
    }
    return found;
  }

  void Add(Key key, const Memory& memory) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_,
                  [](const auto& entry) { return entry.second.expired(); });
    entries_.emplace(std::move(key), memory);
  }

 private:
  std::mutex mutex_;
  std::multimap<Key, std::weak_ptr<void>> entries_;
};

bool Holds(const Memory& memory, const Buffer& constant,
           const Backend& backend) {
  auto* place = static_cast<std::byte*>(memory.get());
  std::string held;
  bool is_same = true;
  StreamConstant(constant, [&](std::string_view piece) {
    held.resize(piece.size());
    is_same = is_same &&
              backend.Download(held.data(), place, piece.size()).ok() &&
              held == piece;
    place += piece.size();
  });
  return is_same;
}

absl::StatusOr<Memory> Upload(const Buffer& constant,
                              const std::shared_ptr<const Backend>& backend) {
  // The memory may outlive the program that it was made for.
  const auto owner =
      std::make_shared<std::pair<std::shared_ptr<const Backend>, Memory>>(
          backend, nullptr);
  FERRITE_ASSIGN_OR_RETURN(owner->second, backend->Allocate(BytesOf(constant)));
  auto* place = static_cast<std::byte*>(owner->second.get());
  absl::Status status;
  StreamConstant(constant, [&](std::string_view piece) {
    if (status.ok())
      status = backend->Upload(place, piece.data(), piece.size());
    place += piece.size();
  });
  FERRITE_RETURN_IF_ERROR(status);
  return Memory(owner, owner->second.get());
}

absl::StatusOr<Memory> Share(const Buffer& constant,
                             const std::shared_ptr<const Backend>& backend) {
  static absl::NoDestructor<Registry> registry;
  if (!IsWorthHoldingOnce(*constant.data)) return Upload(constant, backend);
  Key key = KeyOf(constant, backend->device());
  for (const Memory& memory : registry->Find(key)) {
    if (Holds(memory, constant, *backend)) return memory;
  }
  FERRITE_ASSIGN_OR_RETURN(Memory memory, Upload(constant, backend));
  registry->Add(std::move(key), memory);
  return memory;
}

}  // namespace

absl::StatusOr<std::vector<Memory>> PlaceConstants(
    Plan& plan, const std::shared_ptr<const Backend>& backend) {
  const std::vector<bool> in_place = ConstantsToUseInPlace(plan);
  std::vector<Memory> placed;
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    Buffer& buffer = plan.buffers[i];
    if (buffer.kind != Buffer::Kind::kConstant) continue;
    if (in_place[i]) {
      placed.emplace_back(buffer.data,
                          const_cast<std::byte*>(buffer.data->bytes().data()));
    } else {
      FERRITE_ASSIGN_OR_RETURN(placed.emplace_back(), Share(buffer, backend));
    }
    FERRITE_RETURN_IF_ERROR(
        std::exchange(buffer.data, nullptr)->CheckUnchanged());
  }
  return placed;
}

}  // namespace ferrite::jit
