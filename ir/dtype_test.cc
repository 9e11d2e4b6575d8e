#include "ferrite/ir/dtype.h"

#include <optional>

#include "gtest/gtest.h"

namespace ferrite {
namespace {

using enum DType;

TEST(DTypeTest, NamesRoundTrip) {
  for (DType type : kAllDTypes) EXPECT_EQ(DTypeFromName(Name(type)), type);
  EXPECT_EQ(DTypeFromName("float"), std::nullopt);
}

TEST(DTypeTest, PromotesAsPyTorchDoes) {
  EXPECT_EQ(Promote(kI32, kF16), kF16);
  EXPECT_EQ(Promote(kF16, kBF16), kF32);
  EXPECT_EQ(Promote(kBF16, kF64), kF64);
  EXPECT_EQ(Promote(kU8, kI8), kI16);
  EXPECT_EQ(Promote(kU8, kI32), kI32);
  EXPECT_EQ(Promote(kU32, kI16), kI64);
  EXPECT_EQ(Promote(kBool, kU8), kU8);
  EXPECT_EQ(Promote(kU64, kI8), std::nullopt);
}

TEST(DTypeTest, PromotionIsSymmetric) {
  for (DType a : kAllDTypes) {
    for (DType b : kAllDTypes) EXPECT_EQ(Promote(a, b), Promote(b, a));
  }
}

}  // namespace
}  // namespace ferrite
