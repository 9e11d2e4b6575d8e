#include "ferrite/tests/guarded_run.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

using Bytes = std::span<std::byte>;

size_t RoundUp(size_t size, size_t unit) {
  return (size + unit - 1) / unit * unit;
}

// Hands out buffers, each in a mapping of its own between two guard pages.
class GuardedMemory {
 public:
  explicit GuardedMemory(Guard guard) : guard_(guard) {}
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() {
    for (const Bytes mapping : mappings_)
      munmap(mapping.data(), mapping.size());
  }

  absl::StatusOr<Bytes> Junk(size_t size) {
    const size_t whole = RoundUp(size, page_) + 2 * page_;
    void* start =
        mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "mmap");
    mappings_.emplace_back(static_cast<std::byte*>(start), whole);
    FERRITE_RETURN_IF_ERROR(ProtectLast(PROT_READ | PROT_WRITE));
    const bool before = guard_ == Guard::kBefore;
    std::ranges::fill(Last(), before ? std::byte{0x00} : std::byte{0x7b});
    return before ? Last().first(size) : Last().last(size);
  }

  absl::StatusOr<Bytes> ReadOnlyCopy(std::span<const std::byte> source) {
    FERRITE_ASSIGN_OR_RETURN(const Bytes copy, Junk(source.size()));
    std::ranges::copy(source, copy.begin());
    FERRITE_RETURN_IF_ERROR(ProtectLast(PROT_READ));
    return copy;
  }

 private:
  // The newest mapping, without its guard pages.
  Bytes Last() const {
    return mappings_.back().subspan(page_, mappings_.back().size() - 2 * page_);
  }

  absl::Status ProtectLast(int protection) const {
    if (mprotect(Last().data(), Last().size(), protection) == 0) {
      return absl::OkStatus();
    }
    return absl::ErrnoToStatus(errno, "mprotect");
  }

  Guard guard_;
  size_t page_ = sysconf(_SC_PAGESIZE);
  std::vector<Bytes> mappings_;
};

absl::StatusOr<Tensor> ReadOutput(const DLTensor& output, DType type) {
  const Extents shape(output.shape, output.shape + output.ndim);
  const Extents strides(output.strides, output.strides + output.ndim);
  FERRITE_ASSIGN_OR_RETURN(Tensor memory, Tensor::Zeros(type, shape));
  std::copy_n(static_cast<const std::byte*>(output.data), memory.bytes().size(),
              memory.mutable_bytes().begin());
  return ReadStrided(memory, {shape, strides});
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunGuarded(const Program& program,
                                               const Arguments& arguments,
                                               Guard guard, int threads) {
  const Plan& plan = program.plan();
  GuardedMemory memory(guard);
  std::list<StridedLayout> layouts;
  std::vector<DLTensor> inputs;
  for (const Tensor& input : arguments.inputs) {
    StridedLayout& layout = layouts.emplace_back(input.shape());
    FERRITE_ASSIGN_OR_RETURN(
        layout.strides,
        EvaluateSizes(plan.buffers[inputs.size()].strides, arguments.sizes));
    FERRITE_ASSIGN_OR_RETURN(const Tensor laid, LayOut(input, layout.strides));
    FERRITE_ASSIGN_OR_RETURN(const Bytes data,
                             memory.ReadOnlyCopy(laid.bytes()));
    inputs.push_back({.data = data.data(),
                      .device = {kDLCPU, 0},
                      .ndim = static_cast<int32_t>(layout.shape.size()),
                      .dtype = jit::ToDLPack(input.dtype()),
                      .shape = layout.shape.data(),
                      .strides = layout.strides.data()});
  }
  std::vector<int64_t> sizes;
  for (const std::string& name : plan.sizes) {
    sizes.push_back(arguments.sizes.at(name));
  }

  FerriteCall call = FERRITE_CALL_INIT;
  call.inputs = inputs.data();
  call.input_count = std::ssize(inputs);
  call.sizes = sizes.data();
  call.size_count = std::ssize(sizes);
  call.threads = threads;
  FERRITE_ASSIGN_OR_RETURN(Context context, Context::Create(program));
  FERRITE_ASSIGN_OR_RETURN(const FerriteLayout needs, context.Resolve(call));
  call.output_count =
      std::ranges::count(plan.buffers, Buffer::Kind::kOutput, &Buffer::kind);
  std::vector outputs(needs.outputs, needs.outputs + call.output_count);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (needs.output_bytes[i] < 0) continue;
    FERRITE_ASSIGN_OR_RETURN(const Bytes data,
                             memory.Junk(needs.output_bytes[i]));
    outputs[i].data = data.data();
  }
  call.outputs = outputs.data();
  call.workspace_bytes =
      RoundUp(needs.workspace_bytes, FERRITE_WORKSPACE_ALIGNMENT);
  FERRITE_ASSIGN_OR_RETURN(const Bytes space,
                           memory.Junk(call.workspace_bytes));
  call.workspace = space.data();
  FERRITE_RETURN_IF_ERROR(context.Run(call));

  std::vector<Tensor> results;
  FERRITE_ASSIGN_OR_RETURN(const FerriteLayout all, context.Results());
  for (const DLTensor& output : std::span(all.outputs, outputs.size())) {
    const Buffer& buffer = plan.buffers[inputs.size() + results.size()];
    FERRITE_ASSIGN_OR_RETURN(Tensor result,
                             ReadOutput(output, buffer.type.dtype));
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace ferrite
