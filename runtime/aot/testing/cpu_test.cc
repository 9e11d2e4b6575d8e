#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/runtime/aot/testing/problem.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/aot/testing/classify.h"
#include "runtime/aot/testing/halve.h"
#include "runtime/aot/testing/outside.h"
#include "runtime/aot/testing/tally.h"
#include "runtime/aot/testing/tiny.h"

// The runtime allocates in these two ways. The linker wraps the second.
namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __real_posix_memalign(void**, size_t, size_t);
extern "C" int __wrap_posix_memalign(void** to, size_t unit, size_t bytes) {
  ++allocations;
  return __real_posix_memalign(to, unit, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace ferrite::aot {
namespace {

using ::models::Classify;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using ::testing::StrEq;

constexpr int64_t kManyRows = 20011;  // enough to be shared among threads

auto IsOk() { return FieldsAre(FERRITE_OK, StrEq("")); }
auto Fails(FerriteStatus code, const std::string& text) {
  return FieldsAre(code, HasSubstr(text));
}

Status Solve(Classify& classify, Problem& problem, Resources resources = {}) {
  return classify.Run(problem.Inputs<Classify>(kInPlace),
                      problem.Outputs<Classify>(kInPlace), resources);
}

TEST(CpuLibraryTest, HasTheVariantsThatTheHostRuns) {
  EXPECT_EQ(Classify().variant(), cpu::Name(cpu::BestHostIsa()));
  for (const cpu::Isa isa : cpu::kAllIsas) {
    Classify classify({.variant = cpu::Name(isa)});
    ASSERT_EQ(classify.status().ok(), cpu::HostSupports(isa));
    if (!classify.status().ok()) continue;
    EXPECT_EQ(classify.variant(), cpu::Name(isa));
    for (const int64_t rows : {0, 1, 7, 33, 1000}) {
      Problem problem(rows);
      ASSERT_THAT(Solve(classify, problem), IsOk());
      EXPECT_EQ(problem.Errors(), 0) << classify.variant() << ", " << rows;
    }
  }
}

TEST(CpuLibraryTest, DescribesItself) {
  EXPECT_THAT(Tiny::kDescription.variants,
              ElementsAre(FieldsAre("avx2", 1), FieldsAre("baseline", 1)));
  EXPECT_EQ(Classify::kDescription.tuned_sizes.front(), 65536);
  EXPECT_EQ(Tiny::kDescription.load({.variant = "baseline"}).variant(),
            "baseline");
  EXPECT_THAT(Tiny({.variant = "avx512"}).status(),
              Fails(FERRITE_UNAVAILABLE, "it has avx2 baseline"));
}

TEST(CpuLibraryTest, FailsEveryCallIfItDidNotLoad) {
  Classify classify({.variant = "neon9"});
  const auto unavailable = Fails(FERRITE_UNAVAILABLE, "no variant \"neon9\"");
  Problem problem(1);
  EXPECT_THAT(classify.status(), unavailable);
  EXPECT_THAT(Solve(classify, problem), unavailable);
  EXPECT_THAT(Classify(classify).Synchronize(), unavailable);
  EXPECT_EQ(classify.variant(), "");
}

TEST(CpuLibraryTest, ResolvesOutputs) {
  Classify::Outputs outputs;
  ASSERT_THAT(Classify().Resolve({.ids = {.shape = {5}},
                                  .table = {.shape = {3, Problem::kClasses}}},
                                 &outputs),
              IsOk());
  EXPECT_THAT(outputs.chances.shape, ElementsAre(5, 11));
  EXPECT_THAT(outputs.chances.strides, Optional(ElementsAre(1, 5)));
  EXPECT_EQ(outputs.best.size(), 5);
  EXPECT_EQ(outputs.total.size(), 1);
}

TEST(CpuLibraryTest, ChecksCalls) {
  Classify classify;
  Problem problem(4);
  const auto run = [&](auto spoil) {
    auto inputs = problem.Inputs<Classify>(kInPlace);
    auto outputs = problem.Outputs<Classify>(kInPlace);
    spoil(inputs, outputs);
    return classify.Run(inputs, outputs);
  };
  const auto rejects = [](const char* text) {
    return Fails(FERRITE_INVALID_ARGUMENT, text);
  };
  EXPECT_THAT(run([](auto& in, auto&) { in.table.shape[1] = 12; }),
              rejects("\"table\" has shape [37, 12], but must be f32[words"));
  EXPECT_THAT(run([](auto& in, auto&) { in.n = 3; }),
              rejects("\"ids\" has shape [4]"));
  EXPECT_THAT(run([](auto& in, auto&) { in.ids.data = nullptr; }),
              rejects("\"ids\" has null data"));
  EXPECT_THAT(run([](auto&, auto& out) { out.chances.strides.reset(); }),
              rejects("must have strides [1, 4]"));
  EXPECT_THAT(run([](auto& in, auto& out) { in.ids.data = out.best.data; }),
              rejects("output \"best\" overlaps input \"ids\""));
  problem.ids[2] = Problem::kWords;
  EXPECT_THAT(Solve(classify, problem),
              Fails(FERRITE_OUT_OF_RANGE, "index out of range"));
  problem.ids[2] = 0;
  EXPECT_THAT(Solve(classify, problem), IsOk());
  EXPECT_EQ(problem.Errors(), 0);
}

TEST(CpuLibraryTest, UsesTheCallersWorkspaceAndThreads) {
  Classify classify;
  Problem problem(kManyRows);
  Classify::Outputs outputs;
  int64_t bytes = 0;
  ASSERT_THAT(
      classify.Resolve(problem.Inputs<Classify>(kInPlace), &outputs, &bytes),
      IsOk());
  ASSERT_GT(bytes, 0);
  std::vector<char> memory(bytes + FERRITE_WORKSPACE_ALIGNMENT, '?');
  const std::vector<char> untouched = memory;
  char* workspace =
      memory.data() +
      -reinterpret_cast<uintptr_t>(memory.data()) % FERRITE_WORKSPACE_ALIGNMENT;
  int runs = 0;
  const FerriteThreadPool pool = {
      [](void* count, int32_t, FerriteTask* task, void* argument) {
        ++*static_cast<int*>(count);
        task(argument, 0);
      },
      &runs};
  Resources resources = {.threads = 2,
                         .pool = &pool,
                         .workspace = workspace,
                         .workspace_bytes = bytes};
  ASSERT_THAT(Solve(classify, problem, resources), IsOk());
  EXPECT_EQ(problem.Errors(), 0);
  EXPECT_GT(runs, 0);
  EXPECT_TRUE(memory != untouched);

  --resources.workspace_bytes;
  EXPECT_THAT(Solve(classify, problem, resources),
              Fails(FERRITE_INVALID_ARGUMENT, "the workspace has"));
}

TEST(CpuLibraryTest, AllocatesNothingOnceWarm) {
  Classify classify;
  Problem large(kManyRows), small(5), bad(5);
  bad.ids[0] = Problem::kWords;
  const auto count = [&](Problem& problem, FerriteStatus expected) {
    const int64_t before = allocations;
    const FerriteStatus code = Solve(classify, problem, {.threads = 2}).code;
    const int64_t made = allocations - before;
    EXPECT_EQ(code, expected);
    return made;
  };
  EXPECT_GT(count(large, FERRITE_OK), 0);
  EXPECT_EQ(count(large, FERRITE_OK), 0);
  EXPECT_EQ(count(small, FERRITE_OK), 0);
  EXPECT_EQ(count(bad, FERRITE_OUT_OF_RANGE), 0);
  EXPECT_EQ(count(large, FERRITE_OK), 0);
}

TEST(CpuLibraryTest, NeverAllocatesWithTheCallersResources) {
  Classify classify;
  Problem problem(kManyRows);
  alignas(FERRITE_WORKSPACE_ALIGNMENT) static char workspace[1 << 22];
  const FerriteThreadPool pool = {[](void*, int32_t, FerriteTask* task,
                                     void* argument) { task(argument, 0); }};
  const int64_t before = allocations;
  const Status status = Solve(classify, problem,
                              {.pool = &pool,
                               .workspace = workspace,
                               .workspace_bytes = sizeof(workspace)});
  EXPECT_EQ(allocations - before, 0);
  ASSERT_THAT(status, IsOk());
  EXPECT_EQ(problem.Errors(), 0);
}

TEST(CpuLibraryTest, GivesTheSameBitsOnManyThreadsAtOnce) {
  Classify shared;
  Problem alone(kManyRows);
  ASSERT_THAT(Solve(shared, alone, {.threads = 1}), IsOk());
  std::vector<std::jthread> threads;
  for (int count = 1; count <= 4; ++count) {
    threads.emplace_back([&, count] {
      Classify own = shared;
      Problem problem(kManyRows);
      EXPECT_THAT(Solve(own, problem, {.threads = count}), IsOk());
      EXPECT_TRUE(problem.chances == alone.chances);
      EXPECT_EQ(problem.total, alone.total);
    });
  }
}

TEST(CpuLibraryTest, CallsAnOutsideFunction) {
  const FerriteFunction functions[] = {
      {"sort", [](void*, const FerriteFunctionArguments* call, FerriteError*) {
         const int64_t n = call->inputs[0].shape[0];
         const auto* from = static_cast<const float*>(call->inputs[0].data);
         auto* to = static_cast<float*>(call->outputs[0].data);
         std::partial_sort_copy(from, from + n, to, to + n);
         return FERRITE_OK;
       }}};
  const float x[] = {3, 1, 2};
  float y[3] = {};
  Outside outside;
  EXPECT_THAT(outside.Run({.x = {x, {3}}}, {.y = {y, {3}}}),
              Fails(FERRITE_NOT_FOUND, "the function \"sort\""));
  ASSERT_THAT(
      outside.Run({.x = {x, {3}}}, {.y = {y, {3}}}, {.functions = functions}),
      IsOk());
  EXPECT_THAT(y, ElementsAre(3, 5, 7));
}

TEST(CpuLibraryTest, KeepsNamesAsText) {
  const float a[] = {1, 2}, b[] = {10, 20};
  float y[2] = {};
  Tiny tiny;
  Tiny::Inputs inputs = {.class_ = {a, {2}}, .v2_x = {b, {2}}};
  const Tiny::Outputs outputs = {.EOF_ = {y, {2}}};
  EXPECT_THAT(tiny.Run(inputs, outputs).message,
              HasSubstr("size \"{class}\" does not follow from the inputs"));
  inputs.class_2 = 0;
  EXPECT_THAT(tiny.Run(inputs, outputs).message, HasSubstr("\"{id}\"\n"));
  inputs.class_2 = 3;
  ASSERT_THAT(tiny.Run(inputs, outputs), IsOk());
  EXPECT_THAT(y, ElementsAre(13, 26));
  inputs.v2_x.data = nullptr;
  EXPECT_THAT(tiny.Run(inputs, outputs).message,
              HasSubstr("input \"2 \"x\"?\?/\n\" has null data"));
}

std::array<float, 2> Count(Tally& tally, State& state, int64_t at) {
  const float x[] = {1, 2};
  std::array<float, 2> total = {};
  const Status status = tally.Run({.x = {x, {2}}, .at = {&at, {1}}},
                                  {.total = {total.data(), {2}}}, state);
  if (!status.ok()) ADD_FAILURE() << status.message;
  return total;
}

TEST(CpuLibraryTest, KeepsStateWithoutAllocating) {
  Tally tally;
  State state = tally.MakeState({.n = 3}), other = tally.MakeState();
  ASSERT_THAT(state.status(), IsOk());
  EXPECT_EQ(state.Find("rows")->shape[0], 3);
  EXPECT_EQ(state.Find("x"), nullptr);
  EXPECT_THAT(Count(tally, other, 1000), ElementsAre(12, 16));
  EXPECT_THAT(Count(tally, state, 0), ElementsAre(12, 16));

  const int64_t before = allocations;
  const std::array second = Count(tally, state, 2);
  const bool is_reset = state.Reset().ok();
  const std::array anew = Count(tally, state, 1);
  EXPECT_EQ(allocations - before, 0);
  EXPECT_THAT(second, ElementsAre(15, 23));
  EXPECT_TRUE(is_reset);
  EXPECT_THAT(anew, ElementsAre(12, 16));
  EXPECT_FALSE(tally.MakeState({.n = -2}).status().ok());
}

TEST(CpuLibraryTest, HoldsAnOutputWhoseShapeDependsOnData) {
  const float x[] = {40, 4, 24, 64};
  float small[4] = {};
  Halve halve;
  Halve::Results results;
  const auto run = [&](float limit, const Resources& resources = {}) {
    return halve.Run({.x = {x, {4}}, .limit = {&limit}},
                     {.small = {small, {4}}}, resources);
  };
  EXPECT_THAT(halve.GetResults(&results),
              Fails(FERRITE_INVALID_ARGUMENT, "run"));
  ASSERT_THAT(run(5), IsOk());
  const int64_t before = allocations;
  const bool has_run = run(10).ok() && halve.GetResults(&results).ok();
  EXPECT_EQ(allocations - before, 0);
  ASSERT_TRUE(has_run);
  EXPECT_THAT(small, ElementsAre(5, 0.5, 3, 8));
  EXPECT_THAT(std::span(results.kept.data, results.kept.size()),
              ElementsAre(5, 3, 8));

  // Nothing gets below 0.
  int polls = 0;
  const FerriteInterrupt interrupt = {
      [](void* count) -> int32_t { return ++*static_cast<int*>(count) > 1000; },
      &polls};
  EXPECT_THAT(run(0, {.interrupt = &interrupt}),
              Fails(FERRITE_CANCELLED, "interrupted"));
  EXPECT_FALSE(halve.GetResults(&results).ok());
  EXPECT_THAT(run(10), IsOk());
}

TEST(CpuLibraryTest, TakesOnlyItsOwnWeights) {
  const std::string path = testing::TempDir() + "/other.firw";
  EXPECT_THAT(Tally({.weights_path = path}).status(),
              Fails(FERRITE_NOT_FOUND, path));
  std::ofstream(path) << "other";
  Tally tally({.weights_path = path});
  EXPECT_THAT(tally.status(), Fails(FERRITE_INVALID_ARGUMENT, path));
  EXPECT_THAT(tally.MakeState().Reset(), Fails(FERRITE_INVALID_ARGUMENT, path));
}

}  // namespace
}  // namespace ferrite::aot
