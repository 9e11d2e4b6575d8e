#include "ferrite/runtime/aot/benchmark.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <deque>
#include <random>

#include "benchmark/benchmark.h"
#include "ferrite/runtime/aot/owned_call.h"

namespace ferrite::aot {
namespace {

// Waiting for a GPU costs more than a small kernel, so calls go in batches.
constexpr int kCallsPerWait = 16;

// A complex number counts as two of these.
int ScalarBits(DLDataType dtype) {
  return dtype.code == kDLComplex ? dtype.bits / 2 : dtype.bits;
}

int FractionBits(DLDataType dtype) {
  if (dtype.code == kDLBfloat) return 7;
  switch (ScalarBits(dtype)) {
    case 8:
      return dtype.code == kDLFloat8_e5m2 || dtype.code == kDLFloat8_e5m2fnuz
                 ? 2
                 : 3;
    case 16:
      return 10;
    case 32:
      return 23;
    default:
      return 52;
  }
}

// The bits of one scalar, from 64 random ones.
uint64_t RandomScalar(const Benchmark::Input& input, uint64_t random) {
  const auto& [dtype, shape, strides, low, high] = input;
  if (dtype.code == kDLInt || dtype.code == kDLUInt || dtype.code == kDLBool)
    return low + random % (high - low + 1);
  const uint64_t sign = uint64_t{1} << (ScalarBits(dtype) - 1);
  const uint64_t doubling = uint64_t{1} << FractionBits(dtype);
  const uint64_t one = sign / 2 - doubling;
  // A float has a magnitude from about 1/8 to 2.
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

std::vector<std::byte> RandomContents(const Benchmark::Input& input,
                                      std::mt19937_64& random) {
  std::vector<std::byte> contents(SpanBytes(input));
  const int scalar_bytes = ScalarBits(input.dtype) / 8;
  for (size_t at = 0; at < contents.size(); at += scalar_bytes) {
    const uint64_t bits = RandomScalar(input, random());
    std::memcpy(&contents[at], &bits, scalar_bytes);
  }
  return contents;
}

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

  Library best = description.load({});
  if (!best.status().ok()) return Fail(best.status().message);
  std::mt19937_64 random;
  std::deque<std::vector<std::byte>> contents;
  std::vector<OwnedCall::Input> tensors;
  for (const Input& input : inputs) {
    tensors.push_back({input.dtype, input.shape, input.strides,
                       contents.emplace_back(RandomContents(input, random))});
  }
  OwnedCall call(description.device);
  FerriteError error;
  if (call.Prepare(best, tensors, description.tuned_sizes, output_count,
                   &error) != FERRITE_OK) {
    return Fail(error.message);
  }

  bool passed = true;
  std::deque<Library> libraries;
  for (const Description::Variant& variant : description.variants) {
    Library* library =
        &libraries.emplace_back(description.load({.variant = variant.name}));
    if (library->status().code == FERRITE_UNAVAILABLE) continue;
    const auto time = [&, library](benchmark::State& state) {
      passed &= Time(*library, call, state);
    };
    const std::string label = name + "/" + std::string(variant.name);
    benchmark::RegisterBenchmark(label, time)->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return passed ? 0 : 1;
}

}  // namespace ferrite::aot
