#include "ferrite/ir/tensor.h"

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

TEST(TensorTest, WritesOneElementOfEveryType) {
  for (const DType dtype : kRealDTypes) {
    Tensor tensor = *Tensor::Zeros(dtype, {1, 3});
    tensor.Set(1, int64_t{-1});
    EXPECT_EQ(tensor.bytes().size(), 3 * ByteSize(dtype));
    EXPECT_EQ(tensor.GetBits(0), 0);
    EXPECT_EQ(tensor.GetBits(1), Encode(int64_t{-1}, dtype));
    EXPECT_EQ(tensor.GetBits(2), 0);
  }
}

TEST(TensorTest, AnyByteButZeroIsTrue) {
  Tensor tensor = *Tensor::Zeros(DType::kBool, {});
  tensor.mutable_bytes()[0] = std::byte{2};
  EXPECT_EQ(tensor.GetBits(0), 1);
}

TEST(TensorTest, RefusesImpossibleShapes) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_THAT(
      Tensor::Zeros(DType::kF32, {0, -1}),
      StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr("f32[0, -1]")));
  EXPECT_THAT(Tensor::Zeros(DType::kF32, {kHuge, kHuge}),
              StatusIs(absl::StatusCode::kResourceExhausted));
  EXPECT_EQ(Tensor::Zeros(DType::kF32, {kHuge, kHuge, 0})->size(), 0);
}

}  // namespace
}  // namespace ferrite
