// The 8-bit floats, complex numbers and random values, against the interpreter.

#include <cstdint>
#include <utility>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;

// Every 8-bit float to f32, and to each every f16 and bf16 and, as f32, their
// neighbours. That has all ties, and all that lies just beside one.
Graph EveryConversion(Arguments& call) {
  Builder builder("conversions");
  const auto every = [&](DType type, int count, auto bits) {
    Tensor& values = call.inputs.emplace_back(*Tensor::Zeros(type, {count}));
    for (int i = 0; i < count; ++i) values.SetBits(i, bits(i));
    return builder.Input(absl::StrCat("x_", type), values.type());
  };
  const auto convert = [&](Value x, DType to) {
    builder.Output(absl::StrCat(builder.type(x).dtype, "_to_", to),
                   builder.Call("cast", {x}, {{"dtype", to}}));
  };
  const Value sources[] = {every(DType::kF16, 1 << 16, std::identity()),
                           every(DType::kBF16, 1 << 16, std::identity()),
                           every(DType::kF32, 3 << 14, [](uint32_t i) {
                             return (i / 3 << 18) + i % 3 - 1;
                           })};
  for (const DType type : kRealDTypes) {
    if (!IsFloat8(type)) continue;
    convert(every(type, 256, std::identity()), DType::kF32);
    for (const Value source : sources) convert(source, type);
  }
  return *std::move(builder).Build();
}

const Case kCases[] = {
    {"x: bf16[n, 1024], w: bf16[1024]",
     R"(groups = reshape(cast(x * w, f32), [n, 8, 128])
scale = max(abs(groups), axis=2, keepdim=true) / 448
return cast(groups / scale, f8e4m3fn), scale)",
     "",
     {{{"n", 5}}}},
    {"q: f8e5m2fnuz[9, 50], r: f8e4m3fn[50, 9]",
     "return transpose(q), cast(q, f32) * cast(transpose(r), f32), pad(r, 1, "
     "[1, 0], [0, 2])"},
    {"a: c64[n, 33], b: c64[33], x: f32[n, 1]",
     "return a * conj(b) + x, a / b, abs(a), sum(a, axis=0), transpose(a)",
     "",
     {{{"n", 19}}, {{"n", 0}}}},
    {"z: c128[5, 7] strides [1, 6], h: c32[7], i: i64[3]",
     "return z, exp(z), h * h, embedding(z, i), view_as_real(h), z == h"},
    {"key: i64[], x: bf16[n, 67]",
     R"(y, kept = dropout_with_mask(x, key, p=0.3)
return y, kept, random_bits(key, 0xfffffff0, [n, 5]), random_uniform(key, [n], f64), random_normal(key + 1, [100]), random_integer(key, [n], -3, 1000))",
     "",
     {{{"n", 21}}}},
};

using TypesTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(TypesTest);

TEST_P(TypesTest, ConvertsEveryBitPattern) {
  Arguments call;
  const Graph graph = EveryConversion(call);
  EXPECT_THAT(CheckProgram(graph, {&call, 1}, Options()), IsOk());
}

TEST_P(TypesTest, ComputesOnThem) { CheckCases(kCases, Options()); }

TEST(EmulatedTypesTest, ConvertsEveryBitPattern) {
  Arguments call;
  const Graph graph = EveryConversion(call);
  EXPECT_THAT(CheckOnEmulatedGpu(graph, {&call, 1}, {}, /*aligned=*/true),
              IsOk());
}

TEST(EmulatedTypesTest, ComputesOnThem) { EmulateCases(kCases); }

}  // namespace
}  // namespace ferrite
