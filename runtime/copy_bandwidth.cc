#include "ferrite/runtime/copy_bandwidth.h"

#include <algorithm>
#include <cstdint>

#include "absl/status/statusor.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/status.h"

namespace ferrite {

absl::StatusOr<double> MeasureCopyBandwidth(const CompileOptions& options,
                                            int64_t bytes, int threads) {
  constexpr int kCopies = 8;
  const int64_t half = std::max<int64_t>(bytes / 2, 1);
  FERRITE_ASSIGN_OR_RETURN(const auto backend, jit::OpenBackend(options));
  FERRITE_ASSIGN_OR_RETURN(const jit::Memory from, backend->Allocate(half));
  FERRITE_ASSIGN_OR_RETURN(const jit::Memory to, backend->Allocate(half));
  // Pages that were never written all read from one page of zeros.
  core::HostMemory contents;
  FERRITE_RETURN_IF_ERROR(CallCore(
      [&](FerriteError* error) { return contents.Reserve(half, error); }));
  std::fill_n(contents.data(), half, std::byte{1});
  FERRITE_RETURN_IF_ERROR(backend->Upload(from.get(), contents.data(), half));
  const auto copy = [&](int) {
    return backend->Copy(to.get(), from.get(), half, threads);
  };
  FERRITE_ASSIGN_OR_RETURN(const auto seconds, backend->Time(kCopies, copy));
  return 2.0 * half / std::ranges::min(seconds);
}

}  // namespace ferrite
