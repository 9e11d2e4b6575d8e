#include <array>

#include "frontends/onnx/library/scale.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(OnnxLibraryTest, HoldsTheWeightsAndTakesAnyBatch) {
  const std::array<float, 4> x = {1, 2, 3, 4};
  std::array<float, 4> y = {};
  Scale scale;
  const aot::Status status = scale.Run({.the_input = {x.data(), {2, 2}}},
                                       {.out_0 = {y.data(), {2, 2}}});
  ASSERT_TRUE(status.ok()) << status.message;
  EXPECT_THAT(y, testing::ElementsAre(2, -6, 6, -12));
}

}  // namespace
}  // namespace ferrite
