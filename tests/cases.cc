#include "ferrite/tests/cases.h"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/emulator/emulator.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::absl_testing::IsOk;
using ::testing::HasSubstr;

constexpr std::string_view kAffine = R"(
  affine = graph (a: i64[], b: i16[], c: i64[], d: i16[]) {
    return a * c, cast(c, i16) * b + d
  }
)";

template <typename Check>
void ForEachCase(std::span<const Case> cases, const Target& target,
                 const ScheduleOptions& base, Check check) {
  ParallelFor(cases.size(), [&](int64_t i) {
    const Case& test = cases[i];
    const Graph graph = GraphOf(test);
    std::vector<Arguments> calls;
    for (const SizeBindings& sizes : test.sizes)
      calls.push_back({RandomInputs(graph, sizes).value(), sizes});
    ScheduleOptions options = base;
    options.size_hints = test.sizes[0];
    options.size_variants = false;
    const std::string plan =
        Summarize(Schedule(graph, target, options).value());
    SCOPED_TRACE(plan);
    EXPECT_THAT(plan, HasSubstr(test.mark));
    EXPECT_THAT(check(graph, calls, options), IsOk());
  });
}

}  // namespace

Graph GraphOf(const Case& test) {
  return ParseGraph(absl::StrCat("graph f(", test.inputs, ") {", kAffine,
                                 test.body, "}"))
      .value();
}

void CheckCases(std::span<const Case> cases, const CompileOptions& options) {
  ForEachCase(cases, DetectTarget(options).value(), options.schedule,
              [&](const auto& graph, const auto& calls, const auto& schedule) {
                CompileOptions own = options;
                own.schedule = schedule;
                return CheckProgram(graph, calls, own);
              });
}

void EmulateCases(std::span<const Case> cases, const ScheduleOptions& options) {
  ForEachCase(cases, Target::Hopper(), options,
              [](const auto& graph, const auto& calls, const auto& schedule) {
                return CheckOnEmulatedGpu(graph, calls, schedule,
                                          /*aligned=*/true);
              });
}

void CheckRoughly(std::span<const Case> cases, const Runner& run) {
  ParallelFor(cases.size(), [&](int64_t i) {
    const Graph graph = GraphOf(cases[i]);
    for (const SizeBindings& sizes : cases[i].sizes) {
      const Arguments call = {RandomInputs(graph, sizes).value(), sizes};
      const std::vector<Tensor> got = run(graph, call, cases[i]),
                                wanted = Interpret(graph, call.inputs, sizes)
                                             .value();
      const std::vector<Agreement> agreements =
          CheckOutputs(graph, call.inputs, sizes, got, wanted).value();
      for (const Agreement& agreement : agreements)
        EXPECT_TRUE(agreement.agrees)
            << cases[i].body << ": " << agreement.description;
    }
  });
}

Runner Compiled(const CompileOptions& options) {
  return
      [options](const Graph& graph, const Arguments& call, const Case& test) {
        const Program program = Compile(graph, options).value();
        EXPECT_THAT(Summarize(program.plan()), HasSubstr(test.mark));
        return RunCarefully(program, call).value();
      };
}

Runner OnSmallGpu(ForcedGemm form) {
  return [form](const Graph& graph, const Arguments& call, const Case& test) {
    Target small = Target::Hopper();
    small.cores = 2;
    const Plan plan = Schedule(graph, small, {.gemm = form}).value();
    EXPECT_THAT(Summarize(plan), HasSubstr(test.mark));
    if (form == ForcedGemm::kPipelined) {
      EXPECT_THAT(Summarize(plan), HasSubstr("pipelined"));
    }
    return gpu::emulator::Program::Compile(plan, {})
        ->Run(call.inputs, call.sizes)
        .value();
  };
}

}  // namespace ferrite
