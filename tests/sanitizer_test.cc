// Shows that --config=asan reaches into generated code.

#include <cstdint>
#include <vector>

#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/tier.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(SanitizerDeathTest, SeesAKernelReadPastItsInput) {
#ifndef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "needs --config=asan";
#endif
  Context context =
      *Context::Create(*Compile(*ParseGraph("graph f(x: f32[n]) { return -x }"),
                                {.tier = Tier::kCompiled}));
  std::vector<float> x(64), y(128);
  const auto run = [&](int64_t n) {
    const DLTensor input = {x.data(), {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &n};
    DLTensor output = input;
    output.data = y.data();
    FerriteCall call = FERRITE_CALL_INIT;
    call.inputs = &input;
    call.outputs = &output;
    call.input_count = call.output_count = 1;
    return context.Run(call).ok();
  };
  EXPECT_TRUE(run(64));
  EXPECT_DEATH(run(72), "heap-buffer-overflow");
}

}  // namespace
}  // namespace ferrite
