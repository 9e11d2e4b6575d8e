#include <cstdint>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rms_norm.h"

namespace {

using ::testing::Each;
using ::testing::FloatNear;
using ::testing::HasSubstr;

constexpr int64_t kWidth = 64;

TEST(LibraryTest, ServesAnyNumberOfRows) {
  models::RmsNorm norm;
  const std::vector<float> w(kWidth, 0.5);
  for (const int64_t rows : {0, 1, 1000}) {
    const std::vector<float> x(rows * kWidth, -3);
    std::vector<float> y(rows * kWidth);
    const ferrite::aot::Status status =
        norm.Run({.x = {x.data(), {rows, kWidth}}, .w = {w.data(), {kWidth}}},
                 {.y = {y.data(), {rows, kWidth}}});
    ASSERT_TRUE(status.ok()) << status.message;
    EXPECT_THAT(y, Each(FloatNear(-0.5, 1e-6)));
  }
}

TEST(LibraryTest, ChecksShapes) {
  models::RmsNorm norm;
  float x[8] = {}, w[kWidth] = {}, y[8] = {};
  const ferrite::aot::Status status =
      norm.Run({.x = {x, {1, 8}}, .w = {w, {kWidth}}}, {.y = {y, {1, 8}}});
  EXPECT_THAT(status.message, HasSubstr("must be f32[rows, 64]"));
}

}  // namespace
