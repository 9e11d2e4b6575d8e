#include "ferrite/ir/interpreter/compare.h"

#include <cmath>
#include <cstddef>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/tensor.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

Tensor Row(const std::vector<double>& values, DType type = DType::kF32) {
  Tensor tensor = *Tensor::Zeros(type, {1, std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) tensor.Set(i, values[i]);
  return tensor;
}

TEST(CompareTest, ReportsTheWorstElementForItsTolerance) {
  const Comparison comparison = Compare(Row({1200, 2, 1.05}), Row({1000, 1, 1}),
                                        Tolerance{.relative = 0.1});
  EXPECT_EQ(comparison.mismatches, 2);
  EXPECT_EQ(comparison.worst, "[0, 1] is 2, expected 1");
}

TEST(CompareTest, NoToleranceCoversSpecialValuesOrIntegers) {
  const Tolerance loose = {1e30, 1e30};
  const Tensor special = Row({NAN, INFINITY, -INFINITY, 1});
  EXPECT_TRUE(Compare(special, special, {}).agrees());
  EXPECT_EQ(Compare(Row({1, 3e38, INFINITY, NAN}), special, loose).mismatches,
            4);
  EXPECT_FALSE(
      Compare(Row({1}, DType::kI8), Row({2}, DType::kI8), loose).agrees());
}

TEST(CompareTest, TheDefaultFollowsTheScaleOfTheData) {
  const auto agrees = [](const Tensor& actual, const Tensor& expected) {
    return Compare(actual, expected, DefaultTolerance(expected)).agrees();
  };
  EXPECT_TRUE(agrees(Row({500, -300, 0.011}), Row({500, -300, 0.01})));
  EXPECT_FALSE(agrees(Row({1e-7, 3e-7}), Row({1e-7, 2e-7})));
  EXPECT_FALSE(agrees(Row({-1e9, -1e9, 2}), Row({-1e9, -1e9, 1})));
}

}  // namespace
}  // namespace ferrite
