#include "ferrite/scheduler/launch/sort.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/testing.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(SortTest, TheLastPassThatRunsWritesTheResult) {
  const Expr n = Expr::Symbol("n");
  NestProgram program;
  for (int i = 0; i < 2; ++i) program.AddTemporary({DType::kU64, {3, n}});
  const std::vector<Launch> launches = SortLaunches(
      {3, n, n}, 0, 1, program, *ContextFor(kTestGpu).kernel_rules);
  for (const auto& [length, passes] :
       {std::pair(5, 1), {2048, 1}, {2049, 2}, {20000, 5}}) {
    const SizeBindings sizes = {{"n", length}};
    std::vector<int64_t> to_result;
    for (const Launch& launch : launches) {
      if (launch.step.RunsAt(sizes))
        to_result.push_back(
            *launch.step.sizes[SortKernel::kToResult].Evaluate(sizes));
    }
    ASSERT_EQ(to_result.size(), passes);
    EXPECT_EQ(to_result.back(), 1);
    EXPECT_EQ(std::ranges::adjacent_find(to_result), to_result.end());
  }
}

}  // namespace
}  // namespace ferrite
