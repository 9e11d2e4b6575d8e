#include "ferrite/runtime/aot/benchmark.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <random>

#include "benchmark/benchmark.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::aot {
namespace {

// Waiting for a GPU costs more than a small kernel, so calls go in batches.
constexpr int kCallsPerWait = 16;

int FractionBits(DLDataType dtype) {
  if (dtype.code == kDLBfloat) return 7;
  return dtype.bits == 16 ? 10 : dtype.bits == 32 ? 23 : 52;
}

// The bits of one element, from 64 random ones.
uint64_t Element(const Benchmark::Input& input, uint64_t random) {
  const auto& [dtype, shape, strides, low, high] = input;
  if (dtype.code != kDLFloat && dtype.code != kDLBfloat) {
    return low + random % (high - low + 1);
  }
  const uint64_t sign = uint64_t{1} << (dtype.bits - 1);
  const uint64_t doubling = uint64_t{1} << FractionBits(dtype);
  const uint64_t one = sign / 2 - doubling;
  // A float has a magnitude from 1/8 to 2.
  return (random & sign) | (one - 3 * doubling + random % (4 * doubling));
}

// From the first byte to just past the last.
int64_t SpanBytes(const Benchmark::Input& input) {
  if (std::ranges::count(input.shape, 0) > 0) return 0;
  int64_t last = 0;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    last += (input.shape[axis] - 1) * input.strides[axis];
  }
  return (last + 1) * (input.dtype.bits / 8);
}

// A call with memory of its own, which suits every variant.
class OwnedCall {
 public:
  explicit OwnedCall(const Benchmark& benchmark) : benchmark_(benchmark) {}

  FerriteStatus Prepare(Library& library, FerriteError* error) {
    if (benchmark_.device == kDLCUDA) FERRITE_TRY(gpu_.Open(0, error));
    for (const Benchmark::Input& input : benchmark_.inputs) {
      FERRITE_TRY(AddInput(input, error));
    }
    call_ = {.struct_size = sizeof(FerriteCall),
             .inputs = inputs_.data(),
             .sizes = benchmark_.sizes.data(),
             .input_count = static_cast<int32_t>(inputs_.size()),
             .output_count = benchmark_.output_count,
             .size_count = static_cast<int32_t>(benchmark_.sizes.size())};
    FerriteLayout layout;
    if (const Status status = library.Resolve(call_, &layout); !status.ok()) {
      return core::Failure(status.code, error) << status.message;
    }
    outputs_.assign(layout.outputs, layout.outputs + call_.output_count);
    call_.outputs = outputs_.data();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      FERRITE_TRY(Allocate(layout.output_bytes[i], &outputs_[i].data, error));
    }
    return FERRITE_OK;
  }

  const FerriteCall& get() const { return call_; }
  int64_t bytes() const { return bytes_; }

 private:
  FerriteStatus AddInput(const Benchmark::Input& input, FerriteError* error) {
    DLTensor& tensor = inputs_.emplace_back(
        DLTensor{.device = {benchmark_.device, 0},
                 .ndim = static_cast<int32_t>(input.shape.size()),
                 .dtype = input.dtype,
                 .shape = const_cast<int64_t*>(input.shape.data()),
                 .strides = const_cast<int64_t*>(input.strides.data())});
    const int64_t bytes = SpanBytes(input);
    FERRITE_TRY(Allocate(bytes, &tensor.data, error));
    core::HostMemory staging;
    auto* host = static_cast<std::byte*>(tensor.data);
    if (benchmark_.device == kDLCUDA) {
      FERRITE_TRY(staging.Reserve(bytes, error));
      host = staging.data();
    }
    const int element_bytes = input.dtype.bits / 8;
    for (int64_t at = 0; at < bytes; at += element_bytes) {
      const uint64_t bits = Element(input, random_());
      std::memcpy(host + at, &bits, element_bytes);
    }
    if (benchmark_.device == kDLCPU) return FERRITE_OK;
    return gpu_.Upload(tensor.data, host, bytes, error);
  }

  FerriteStatus Allocate(int64_t bytes, void** address, FerriteError* error) {
    bytes_ += bytes;
    if (benchmark_.device == kDLCUDA) {
      FERRITE_TRY(gpu_.Allocate(bytes, &gpu_memory_.emplace_back(), error));
      *address = gpu_memory_.back().get();
    } else {
      FERRITE_TRY(host_memory_.emplace_back().Reserve(bytes, error));
      *address = host_memory_.back().data();
    }
    return FERRITE_OK;
  }

  const Benchmark& benchmark_;
  std::mt19937_64 random_;
  cuda::Gpu gpu_;
  std::vector<cuda::Handle> gpu_memory_;
  std::vector<core::HostMemory> host_memory_;
  std::vector<DLTensor> inputs_;
  std::vector<DLTensor> outputs_;
  FerriteCall call_ = {};
  int64_t bytes_ = 0;
};

Status RunBatch(Library& library, const FerriteCall& call) {
  for (int i = 0; i < kCallsPerWait; ++i) {
    if (const Status status = library.Run(call); !status.ok()) return status;
  }
  return library.Synchronize();
}

// Returns false if a call failed.
bool Time(Library& library, const OwnedCall& call, benchmark::State& state) {
  Status status = RunBatch(library, call.get());  // to warm up
  while (status.ok() && state.KeepRunningBatch(kCallsPerWait)) {
    status = RunBatch(library, call.get());
  }
  if (!status.ok()) state.SkipWithError(status.message);
  state.SetBytesProcessed(state.iterations() * call.bytes());
  return status.ok();
}

int Fail(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  return 1;
}

}  // namespace

int Benchmark::Main(int argc, char** argv) const {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;

  // The outputs' shapes point into this, so it must outlive the call.
  Library best = load({});
  if (!best.status().ok()) return Fail(best.status().message);
  OwnedCall call(*this);
  FerriteError error;
  if (call.Prepare(best, &error) != FERRITE_OK) return Fail(error.message);

  bool passed = true;
  std::deque<Library> libraries;
  for (const std::string& variant : variants) {
    Library* library = &libraries.emplace_back(load({.variant = variant}));
    if (library->status().code == FERRITE_UNAVAILABLE) continue;
    const auto time = [&, library](benchmark::State& state) {
      passed &= Time(*library, call, state);
    };
    benchmark::RegisterBenchmark((name + "/" + variant).c_str(), time)
        ->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return passed ? 0 : 1;
}

}  // namespace ferrite::aot
