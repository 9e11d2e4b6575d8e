// Products and convolutions of 8-bit integers, against the interpreter.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;

// `count` integers that cover [least, most], with long runs of each end.
std::string Weights(int count, int least, int most) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i)
    values[i] =
        std::clamp(least - 90 + i * 7 % (most - least + 181), least, most);
  return absl::StrCat("{", absl::StrJoin(values, ", "), "}");
}

class QuantizedTest : public BackendTest {
 protected:
  // AVX2 multiplies bytes only if the weights are small.
  static std::string Quads(bool has_small_weights) {
    return has_small_weights      ? "K packed by 4, small weights"
           : GetParam() == "avx2" ? "K packed by 2"
                                  : "K packed by 4";
  }

  // A CPU's plan must have the `mark`.
  void Check(std::string_view inputs, const std::string& body,
             const std::string& mark) {
    const Graph graph = GraphOf({inputs, body});
    std::vector<Arguments> calls;
    for (const int64_t n : {53, 1, 7}) {
      const SizeBindings sizes = {{"n", n}};
      calls.push_back({RandomInputs(graph, sizes).value(), sizes});
    }
    if (GetParam() != "cuda") {
      EXPECT_THAT(ToString(Compile(graph, Options()).value().plan()),
                  HasSubstr(mark));
    }
    EXPECT_THAT(CheckProgram(graph, calls, Options()), IsOk());
  }
};
FERRITE_ON_EVERY_BACKEND(QuantizedTest);

// 255 times 65, twice, would saturate.
TEST_P(QuantizedTest, TakesBytesOnlyIfTheWeightsProveThatSafe) {
  for (const int most : {64, 65, 127}) {
    Check("x: u8[n, 1603], z: u8[]",
          absl::StrCat(
              "w = i8[21, 1603] ", Weights(21 * 1603, -most, most),
              " q = where(x > 100, cast(255, u8), x) y = relu(cast(q, f32)) "
              "return linear(cast(cast(y, u8), i32) - cast(z, i32), cast(w, "
              "i32))"),
          Quads(most == 64));
  }
}

TEST_P(QuantizedTest, HasZeroPointsForRowsAndColumns) {
  Check("x: i8[n, 70], z: i8[n, 1], c: u8[35]",
        absl::StrCat("w = u8[70, 35] ", Weights(70 * 35, 0, 255),
                     " return matmul(cast(x, i32) - cast(z, i32), cast(w, i32) "
                     "- cast(c, i32))"),
        "K packed by 2");
  Check(
      "x: i8[n, 70], z: i8[n, 1]",
      absl::StrCat("w = i8[70, 35] ", Weights(70 * 35, -64, 63),
                   " return matmul(cast(x, i32) - cast(z, i32), cast(w, i32))"),
      Quads(true));
}

// The padding stands for the zero point.
TEST_P(QuantizedTest, ConvolvesDequantizedTensorsAsIntegers) {
  for (const int most : {60, 127}) {
    Check(
        "x: u8[2, 19, 6, n], z: u8[]",
        absl::StrCat("w = i8[24, 19, 3, 3] ", Weights(24 * 19 * 9, -most, most),
                     " return conv((cast(x, f32) - cast(z, f32)) * 0.25, "
                     "cast(w, f32) * f32[] {0.5}, padding=1, stride=[2, 1])"),
        Quads(most == 60));
  }
}

// Each run of channels is whole quads, which are read where they lie.
TEST_P(QuantizedTest, ConvolvesBytesInPlace) {
  for (const char* type : {"u8", "i8"}) {
    Check(absl::StrFormat("x: %s[2, 5, n, 20], z: %s[2, 1, 1, 1]", type, type),
          absl::StrCat("w = i8[17, 20, 3, 2] ", Weights(17 * 20 * 6, -128, 127),
                       " y = cast(permute(x, [0, 3, 1, 2]), i32) - cast(z, i32)"
                       " return conv(y, cast(w, i32), padding=1)"),
          Quads(false));
  }
}

TEST_P(QuantizedTest, StaysExactUnderWinogradsAlgorithm) {
  const std::string mark = GetParam() == "avx2" ? "Winograd" : "K packed by";
  const std::string convolve =
      " y = cast(where(x > 128, cast(255, u8), x), i32) - cast(z, i32)"
      " return conv(y, k, padding=1)";
  Check("x: u8[1, 35, 7, n], z: u8[]",
        absl::StrCat("w = u8[33, 35, 3, 3] ", Weights(33 * 35 * 9, 0, 255),
                     " c = u8[33, 1, 1, 1] ", Weights(33, 0, 255),
                     " k = cast(w, i32) - cast(c, i32)", convolve),
        mark);
  Check("x: u8[1, 530, 3, n], z: u8[]",
        absl::StrCat("w = i8[32, 530, 3, 3] ", Weights(32 * 530 * 9, -128, 127),
                     " k = cast(w, i32)", convolve),
        mark);
}

// An image of three channels is padded in 8 bits.
TEST_P(QuantizedTest, PadsCodes) {
  Check(
      "x: u8[1, 3, 20, n]",
      absl::StrCat(
          "w = i8[16, 3, 3, 3] ", Weights(16 * 27, -60, 60),
          " return conv((cast(x, f32) - 77) * 0.25, cast(w, f32), padding=1)"),
      Quads(true));
}

}  // namespace
}  // namespace ferrite
