#include "ferrite/tests/emulator/emulator.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_gpu/device/fault_log.h"
#include "ferrite/codegen_gpu/device_headers.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/codegen_gpu/host/host_headers.h"
#include "ferrite/codegen_gpu/host/thread.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/cxx_compiler.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/tests/emulator/grid.h"

namespace ferrite::gpu::emulator {
namespace {

using device::Check;
using device::FaultLog;

using Side = FencedMemory::Side;

absl::StatusOr<void*> BuildAndLoad(const std::string& source) {
  std::vector<EmbeddedFile> headers(DeviceHeaders().begin(),
                                    DeviceHeaders().end());
  headers.insert(headers.end(), HostHeaders().begin(), HostHeaders().end());
  FERRITE_ASSIGN_OR_RETURN(jit::Cache cache, jit::Cache::Open(""));
  FERRITE_ASSIGN_OR_RETURN(
      const auto compiler,
      jit::CxxCompiler::Find(
          std::move(cache),
          {.flags = {"-std=c++20", "-Og", "-fPIC", "-fno-exceptions",
                     "-fno-rtti", "-ffp-contract=off", "-fvisibility=hidden",
                     "-fsanitize=alignment",
                     "-fsanitize-undefined-trap-on-error"},
           .headers = headers,
           .headers_digest = jit::DigestFiles(headers),
           .prelude = std::string(kPrelude)}));
  FERRITE_ASSIGN_OR_RETURN(const auto libraries,
                           compiler.Compile({&source, 1}));
  void* library = dlopen(libraries[0].c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::InternalError(dlerror());
  return library;
}

// The memory of one call.
class Memory {
 public:
  Memory(const SizeBindings& sizes, Side side) : sizes_(sizes), side_(side) {}

  // `contents` has the layout in which the buffer lies in memory.
  uint8_t* Copy(const Tensor& contents, bool is_parameter) {
    const std::span bytes = contents.bytes();
    uint8_t* data = Allocate(bytes.size(), is_parameter ? side_ : Side::kStart);
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(data));
    return data;
  }

  uint8_t* Allocate(int64_t bytes, Side side) {
    return blocks_.emplace_back(bytes, side).data();
  }

  absl::StatusOr<StridedLayout> LayoutOf(const Buffer& buffer) const {
    StridedLayout layout;
    FERRITE_ASSIGN_OR_RETURN(layout.shape,
                             EvaluateSizes(buffer.type.shape, sizes_));
    FERRITE_ASSIGN_OR_RETURN(layout.strides,
                             EvaluateSizes(buffer.strides, sizes_));
    return layout;
  }

  // `input` is null for any buffer but an input.
  absl::StatusOr<uint8_t*> Place(const Buffer& buffer, const Tensor* input,
                                 uint8_t* workspace) {
    if (buffer.region != kNone) return nullptr;
    if (buffer.kind == Buffer::Kind::kTemporary) {
      FERRITE_ASSIGN_OR_RETURN(const int64_t offset,
                               EvaluateSize(buffer.offset, sizes_));
      return workspace + offset;
    }
    if (buffer.kind == Buffer::Kind::kConstant) {
      return Copy(*buffer.data, /*is_parameter=*/false);
    }
    FERRITE_ASSIGN_OR_RETURN(const StridedLayout layout, LayoutOf(buffer));
    if (input == nullptr) {
      int64_t bytes = ByteSize(buffer.type.dtype);
      for (int64_t extent : layout.shape) bytes *= extent;
      return Allocate(bytes, side_);
    }
    FERRITE_ASSIGN_OR_RETURN(const Tensor stored,
                             LayOut(*input, layout.strides));
    return Copy(stored, /*is_parameter=*/true);
  }

  // Outputs are dense, in some order of their axes.
  absl::StatusOr<Tensor> Read(const Buffer& output, const uint8_t* data) const {
    FERRITE_ASSIGN_OR_RETURN(const StridedLayout layout, LayoutOf(output));
    FERRITE_ASSIGN_OR_RETURN(Tensor stored,
                             Tensor::Zeros(output.type.dtype, layout.shape));
    std::copy_n(reinterpret_cast<const std::byte*>(data), stored.bytes().size(),
                stored.mutable_bytes().begin());
    return ReadStrided(stored, layout);
  }

  // Moves the buffers of a region to a block of `bytes`, if that is larger.
  void Grow(int region, int64_t bytes, const Plan& plan,
            std::vector<uint8_t*>& addresses) {
    std::span<uint8_t>& block = regions_[region];
    if (bytes <= std::ssize(block)) return;
    uint8_t* data = Allocate(bytes, Side::kStart);
    std::ranges::copy(std::exchange(block, {data, data + bytes}), data);
    for (size_t id = 0; id < addresses.size(); ++id) {
      if (plan.buffers[id].region == region) addresses[id] = data;
    }
  }

 private:
  const SizeBindings& sizes_;
  std::map<int, std::span<uint8_t>> regions_;
  Side side_;
  std::deque<FencedMemory> blocks_;
};

// Takes a step of control, and returns the position of the next step.
absl::StatusOr<int> Follow(const Plan& plan, int position, SizeBindings& sizes,
                           Memory& memory, std::vector<uint8_t*>& addresses) {
  const Step& step = plan.steps[position];
  const auto evaluate = [old = sizes](const Expr& expr) {
    return expr.Evaluate(old).value_or(-1);
  };
  bool holds = true;
  int next = position + 1;
  std::visit(
      absl::Overload{
          [&](const ReadSizes& read) {
            const auto* value =
                reinterpret_cast<const int64_t*>(addresses[step.buffers[0]]);
            for (const std::string& name : read.names)
              holds &= (sizes[name] = *value++) >= 0;
          },
          [&](const SetSizes& set) {
            for (const auto& [name, value] : set.values)
              holds &= (sizes[name] = evaluate(value)) >= 0;
          },
          [&](const CheckSizes& check) {
            for (const auto& [expr, is_equality, reason] : check.requirements)
              holds &= is_equality ? evaluate(expr) == 0 : evaluate(expr) >= 0;
          },
          [&](const Reserve& reserve) {
            for (const auto& [buffer, bytes] : reserve.bytes)
              memory.Grow(plan.buffers[buffer].region, evaluate(bytes), plan,
                          addresses);
          },
          [&](const Jump& jump) {
            next = evaluate(jump.unless) == 0 ? jump.target : next;
          }},
      *step.control);
  if (!holds) return absl::OutOfRangeError(ToString(*step.control));
  return next;
}

}  // namespace

absl::StatusOr<Program> Program::Compile(Plan plan,
                                         const SourceOptions& options) {
  Source source = GenerateSource(plan, options);
  for (const Entry& entry : source.entries) {
    absl::StrAppend(&source.text, "FERRITE_ENTRY_POINT(", entry.symbol, ")\n");
  }
  FERRITE_ASSIGN_OR_RETURN(void* library, BuildAndLoad(source.text));
  Program program(std::move(plan), options.aligned);
  for (const Entry& entry : source.entries) {
    program.kernels_.push_back(reinterpret_cast<EntryPoint>(
        dlsym(library, absl::StrCat("run_", entry.symbol).c_str())));
  }
  program.entries_ = std::move(source.entries);
  return program;
}

absl::StatusOr<std::vector<Tensor>> Program::Run(std::span<const Tensor> inputs,
                                                 SizeBindings sizes) const {
  Memory memory(sizes, aligned_ ? Side::kStart : Side::kEnd);
  FERRITE_ASSIGN_OR_RETURN(const int64_t workspace_bytes,
                           EvaluateSize(plan_.workspace_bytes, sizes));
  uint8_t* workspace = memory.Allocate(workspace_bytes, Side::kStart);
  std::vector<uint8_t*> addresses;
  for (const Buffer& buffer : plan_.buffers) {
    const size_t number = addresses.size();
    const size_t source =
        buffer.overwrites == kNone ? number : buffer.overwrites;
    const Tensor* input = source < inputs.size() ? &inputs[source] : nullptr;
    FERRITE_ASSIGN_OR_RETURN(addresses.emplace_back(),
                             memory.Place(buffer, input, workspace));
  }

  FaultLog log = {};
  for (int next = 0; next < std::ssize(plan_.steps);) {
    const Step& step = plan_.steps[next];
    if (step.control) {
      FERRITE_ASSIGN_OR_RETURN(next,
                               Follow(plan_, next, sizes, memory, addresses));
      continue;
    }
    ++next;
    if (step.call) return absl::UnimplementedError("cannot call a function");
    if (!step.RunsAt(sizes)) continue;
    std::vector<uint64_t> arguments;
    for (int buffer : step.buffers) {
      arguments.push_back(reinterpret_cast<uint64_t>(addresses[buffer]));
    }
    FERRITE_ASSIGN_OR_RETURN(const Extents values,
                             EvaluateSizes(step.sizes, sizes));
    if (const int bytes = entries_[step.kernel].exchange_bytes; bytes > 0)
      std::fill_n(addresses[step.buffers.back()], bytes, 0);
    SizeBindings bound;
    for (const int64_t value : values) {
      bound.emplace(SizeArgumentName(bound.size()), value);
      arguments.push_back(value);
    }
    std::vector<Check> checks;
    for (const std::string& check : step.checks)
      checks.push_back({&log, check.c_str()});
    arguments.push_back(reinterpret_cast<uint64_t>(checks.data()));
    std::deque<MappedMatrix> maps;
    for (const auto& [buffer, at, box_lines, bytes] :
         entries_[step.kernel].maps) {
      maps.push_back(
          {reinterpret_cast<const uint8_t*>(addresses[step.buffers[buffer]]),
           values[at[0]], values[at[1]], values[at[2]], box_lines, bytes});
      arguments.push_back(reinterpret_cast<uint64_t>(&maps.back()));
    }
    FERRITE_ASSIGN_OR_RETURN(
        const int64_t blocks,
        EvaluateSize(SignatureOf(plan_.kernels[step.kernel]).tiles, bound));
    FERRITE_RETURN_IF_ERROR(RunGrid(kernels_[step.kernel],
                                    entries_[step.kernel], blocks, arguments));
  }
  if (log.description != nullptr) return absl::OutOfRangeError(log.description);

  std::vector<Tensor> outputs;
  for (int number = 0; number < plan_.buffers.size(); ++number) {
    if (plan_.buffers[number].kind != Buffer::Kind::kOutput) continue;
    FERRITE_ASSIGN_OR_RETURN(
        Tensor output, memory.Read(plan_.buffers[number], addresses[number]));
    outputs.push_back(std::move(output));
  }
  return outputs;
}

}  // namespace ferrite::gpu::emulator
