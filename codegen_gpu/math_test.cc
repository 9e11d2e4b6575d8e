// Measures the errors that device/math.h and device/arithmetic.h state.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/testing/edge_values.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/emulator/emulator.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::gpu {
namespace {

using ::absl_testing::IsOk;

struct Function {
  std::string call;
  int f32_ulps;
  int f64_ulps;
};

const Function kFunctions[] = {
    {"div(a, b)", 0, 0}, {"sqrt(a)", 0, 0},    {"fmod(a, b)", 0, 0},
    {"log(a)", 1, 3},    {"log2(a)", 1, 3},    {"log1p(a)", 1, 3},
    {"expm1(a)", 1, 3},  {"exp(a)", 2, 3},     {"exp2(a)", 2, 3},
    {"rsqrt(a)", 2, 3},  {"sin(a)", 2, 3},     {"cos(a)", 2, 3},
    {"tanh(a)", 2, 3},   {"erf(a)", 3, 3},     {"atan2(a, b)", 3, 3},
    {"pow(a, b)", 4, 3}, {"sigmoid(a)", 4, 3},
};

absl::StatusOr<Graph> AllFunctions(DType type, int64_t count) {
  std::string text = absl::StrCat("graph f(a: ", type, "[", count,
                                  "], b: ", type, "[", count, "]) { return ");
  for (const Function& function : kFunctions) text += function.call + ",";
  text.back() = '}';
  return ParseGraph(text);
}

// Every pair of edge values, and then runs of numbers that are of any size, of
// a size that Div takes quickly, and near 1.
std::vector<Tensor> Operands(DType type, int64_t count) {
  std::vector<Tensor> operands(2, *Tensor::Zeros(type, {count}));
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (Tensor& operand : operands) {
    for (int64_t i = 0; i < count; ++i) {
      const double spread = i / 64 % 2 == 0 ? 61 : 5;
      operand.Set(i, unit(random) * std::exp2(spread * unit(random)));
      if (i % 61 == 0) operand.Set(i, unit(random) * 0.0);
      if (i / 64 % 8 == 0) operand.SetBits(i, random());
    }
  }
  const std::vector<uint64_t> edges = EdgeValues(type);
  for (int64_t i = 0; i < edges.size() * edges.size(); ++i) {
    operands[0].SetBits(i, edges[i % edges.size()]);
    operands[1].SetBits(i, edges[i / edges.size()]);
  }
  return operands;
}

// Numbers of opposite sign are far apart, even if both are zero.
uint64_t WorstError(const Function& function, const Tensor& actual,
                    const Tensor& expected) {
  uint64_t worst = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double want = std::get<double>(expected.Get(i));
    const double got = std::get<double>(actual.Get(i));
    if (std::isnan(want) && std::isnan(got)) continue;
    const double normal = actual.dtype() == DType::kF32 ? 0x1p-126 : 0x1p-1022;
    if (function.call == "sigmoid(a)" && want < normal && got == 0) continue;
    const auto [low, high] =
        std::minmax({actual.GetBits(i), expected.GetBits(i)});
    worst = std::max(worst, high - low);
  }
  return worst;
}

template <typename Run>
void ExpectStatedErrors(DType type, int64_t count, Run run) {
  const auto graph = AllFunctions(type, count);
  ASSERT_THAT(graph, IsOk());
  const std::vector<Tensor> operands = Operands(type, count);
  const auto expected = Interpret(*graph, operands);
  const absl::StatusOr<std::vector<Tensor>> actual = run(*graph, operands);
  ASSERT_THAT(expected.status(), IsOk());
  ASSERT_THAT(actual.status(), IsOk());
  for (int i = 0; const Function& function : kFunctions) {
    EXPECT_LE(WorstError(function, actual->at(i), expected->at(i)),
              type == DType::kF32 ? function.f32_ulps : function.f64_ulps)
        << Name(type) << " " << function.call;
    ++i;
  }
}

// Here only the library's own formulas are at stake: erf, sigmoid and Div.
TEST(MathTest, OnTheEmulator) {
  ExpectStatedErrors(DType::kF32, 1 << 16,
                     [](const Graph& graph, const std::vector<Tensor>& operands)
                         -> absl::StatusOr<std::vector<Tensor>> {
                       FERRITE_ASSIGN_OR_RETURN(
                           const Plan plan, Schedule(graph, Target::Hopper()));
                       FERRITE_ASSIGN_OR_RETURN(
                           const auto program,
                           emulator::Program::Compile(plan));
                       return program.Run(operands, {});
                     });
}

TEST(MathTest, OnAGpu) {
  const CompileOptions options = {.device = Device::kCuda};
  if (const auto target = DetectTarget(options); !target.ok()) {
    GTEST_SKIP() << target.status();
  }
  for (const DType type : {DType::kF32, DType::kF64}) {
    ExpectStatedErrors(
        type, 1 << 20,
        [&](const Graph& graph, const std::vector<Tensor>& operands)
            -> absl::StatusOr<std::vector<Tensor>> {
          FERRITE_ASSIGN_OR_RETURN(const Program program,
                                   Compile(graph, options));
          return RunOnTensors(program, operands);
        });
  }
}

}  // namespace
}  // namespace ferrite::gpu
