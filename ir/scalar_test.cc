#include "ferrite/ir/scalar.h"

#include <cmath>
#include <cstdint>
#include <variant>

#include "ferrite/ir/dtype.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using enum DType;

TEST(ScalarTest, EverySmallFloatRoundTrips) {
  for (DType type : {kF16, kBF16}) {
    for (uint64_t bits = 0; bits < 0x10000; ++bits) {
      const double value = std::get<double>(Decode(bits, type));
      if (!std::isnan(value)) {
        ASSERT_EQ(Encode(value, type), bits);
      }
    }
  }
}

TEST(ScalarTest, SmallFloatsRoundToNearestEven) {
  EXPECT_EQ(Encode(1.0, kF16), 0x3c00);
  EXPECT_EQ(Encode(2049.0, kF16), Encode(2048.0, kF16));
  EXPECT_EQ(Encode(2051.0, kF16), Encode(2052.0, kF16));
  EXPECT_EQ(Encode(65519.0, kF16), 0x7bff);
  EXPECT_EQ(Encode(65520.0, kF16), 0x7c00);
  EXPECT_EQ(Encode(0x1p-25, kF16), 0);
  EXPECT_EQ(Encode(0x1.8p-24, kF16), 2);
  EXPECT_EQ(Encode(-0.0, kBF16), 0x8000);
  EXPECT_EQ(Encode(0.1, kBF16), 0x3dcd);
  EXPECT_EQ(Encode(double{NAN}, kBF16), 0x7fc0);
}

TEST(ScalarTest, EightBitFloatsEndAsInPyTorch) {
  const struct {
    DType type;
    double largest;
    uint64_t beyond, nan, negative_zero;
  } kTypes[] = {{kF8E4M3FN, 448, 0x7e, 0x7f, 0x80},
                {kF8E5M2, 57344, 0x7c, 0x7f, 0x80},
                {kF8E4M3FNUZ, 240, 0x80, 0x80, 0},
                {kF8E5M2FNUZ, 57344, 0x80, 0x80, 0}};
  for (const auto& [type, largest, beyond, nan, negative_zero] : kTypes) {
    EXPECT_EQ(Decode(Encode(largest * 1.03, type), type), Scalar(largest));
    EXPECT_EQ(Encode(largest * 1.08, type), beyond);
    EXPECT_EQ(Encode(double{NAN}, type), nan);
    EXPECT_EQ(Encode(-1e-30, type), negative_zero);
  }
}

TEST(ScalarTest, IntegersTruncateAndWrap) {
  EXPECT_EQ(Decode(Encode(-2.9, kI8), kI8), Scalar(int64_t{-2}));
  EXPECT_EQ(Encode(int64_t{300}, kU8), 44);
  EXPECT_EQ(Encode(1e30, kI32), INT32_MAX);
  EXPECT_EQ(Encode(1e30, kU64), UINT64_MAX);
  EXPECT_EQ(Encode(double{NAN}, kI64), 0);
  EXPECT_EQ(Encode(0.5, kBool), 1);
}

TEST(ScalarTest, TextKeepsTheKind) {
  EXPECT_EQ(ToString(Scalar(2.0)), "2.0");
  EXPECT_EQ(ToString(Scalar(1e-6)), "1e-06");
  EXPECT_EQ(ToString(Scalar(-double{INFINITY})), "-inf");
  EXPECT_EQ(ToString(Scalar(int64_t{2})), "2");
  EXPECT_EQ(ToString(Scalar(true)), "true");
}

}  // namespace
}  // namespace ferrite
