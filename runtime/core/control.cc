// The members of Context that follow a call from one launch to the next.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"

namespace ferrite::core {

FerriteStatus Context::CheckInterrupt(const FerriteCall& call,
                                      FerriteError* error) {
  if (call.interrupt == nullptr ||
      call.interrupt->is_requested(call.interrupt->state) == 0)
    return FERRITE_OK;
  return Failure(FERRITE_CANCELLED, error) << "the call was interrupted";
}

FerriteStatus Context::Execute(const FerriteCall& call, FerriteError* error) {
  const std::span<const Launch> launches = program_.launches;
  if (program_.controls.empty()) {
    FERRITE_TRY(RunLaunches(call, launches, error));
  } else {
    FERRITE_TRY(BeginControl(call, error));
    for (int32_t position = 0; position < std::ssize(launches);) {
      const auto first = launches.begin() + position;
      const auto end = std::ranges::find(first, launches.end(),
                                         Launch::Kind::kControl, &Launch::kind);
      position += end - first;
      FERRITE_TRY(first == end ? Follow(*first, call, position, error)
                               : RunLaunches(call, {first, end}, error));
    }
  }
  has_results_ = true;
  return FERRITE_OK;
}

FerriteStatus Context::Step(const FerriteCall& call, int32_t& position,
                            FerriteError* error) {
  const Launch& launch = program_.launches[position];
  if (launch.kind == Launch::Kind::kControl)
    return Follow(launch, call, position, error);
  ++position;
  return RunLaunches(call, {&launch, 1}, error);
}

FerriteStatus Context::Follow(const Launch& launch, const FerriteCall& call,
                              int32_t& position, FerriteError* error) {
  const auto& [kind, entries, requirements] = program_.controls[launch.kernel];
  ++position;
  switch (kind) {
    case Control::Kind::kRead:
      FERRITE_TRY(Download(assigned_.data(), addresses_[launch.buffers[0]],
                           std::ssize(entries) * 8, call, error));
      return table_.Define(entries, assigned_.data(), error);
    case Control::Kind::kSet:
      std::ranges::transform(
          entries, assigned_.begin(),
          [&](const Control::Entry& entry) { return table_[entry.value]; });
      return table_.Define(entries, assigned_.data(), error);
    case Control::Kind::kCheck:
      return table_.Check(requirements, FERRITE_OUT_OF_RANGE, error);
    case Control::Kind::kReserve:
      for (const auto& [region, bytes] : entries) {
        if (table_[bytes] > regions_[region].bytes)
          FERRITE_TRY(Grow(regions_[region], table_[bytes], call, error));
      }
      break;
    case Control::Kind::kJump:
      if (table_[entries[0].value] != 0) break;
      // Each iteration of a loop looks.
      if (std::exchange(position, entries[0].target) > entries[0].target)
        return CheckInterrupt(call, error);
  }
  return FERRITE_OK;
}

// By half at least, so that a stack which a loop fills is copied few times.
FerriteStatus Context::Grow(Region& region, int64_t bytes,
                            const FerriteCall& call, FerriteError* error) {
  bytes = std::max(bytes, region.bytes + region.bytes / 2);
  std::shared_ptr<void> memory;
  if (const FerriteStatus status = Allocate(bytes, &memory, nullptr);
      status != FERRITE_OK)
    return table_.WithSizes(Failure(status, error)
                            << "cannot allocate the " << bytes
                            << " bytes that the sizes need");
  if (region.bytes > 0)
    FERRITE_TRY(
        Copy(memory.get(), region.memory.get(), region.bytes, call, error));
  region.memory = std::move(memory);
  region.bytes = bytes;
  for (const int32_t buffer : region.buffers)
    addresses_[buffer] = region.memory.get();
  return FERRITE_OK;
}

}  // namespace ferrite::core
