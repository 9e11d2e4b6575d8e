// Each program must compile with NVRTC, and agree with the interpreter on the
// emulator and on a GPU.

#include "ferrite/codegen_gpu/generator.h"

#include <cstdint>
#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "ferrite/codegen_gpu/architecture.h"
#include "ferrite/codegen_gpu/device_headers.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/cuda/nvrtc.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/emulator/emulator.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::gpu {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::HasSubstr;

struct Case {
  std::string name;
  // The inputs and body of a graph. "$" is the size of the GPU in TinyGpus, so
  // that a tensor can be large for the machine and yet small when emulated.
  std::string_view inputs;
  std::string_view body;
  // Shows that the source takes the path that the case is about.
  std::string_view mark;
  SizeBindings sizes;
  ForcedReduction reduction = ForcedReduction::kAuto;

  ScheduleOptions options() const {
    return {.size_hints = sizes, .reduction = reduction};
  }
};

void PrintTo(const Case& test, std::ostream* out) { *out << test.name; }

const Case kCases[] = {
    {"FlatWithTail", "x: bf16[40003 * $], y: bf16[40003 * $]",
     "return gelu(x) / y", "kSteps = 2"},
    {"MixedWidths", "x: u8[9, 64], s: f64[64], m: bool[9, 1]",
     "return cast(where(m, x * s, 3), i16), x > 7", "Packed<U8, 2>"},
    {"PeeledPointwise", "x: f16[20, 1001], b: f16[1001]", "return x + b",
     "% 8) + 8 * "},
    {"ShiftedAgainstTheStore", "x: bf16[21, 1024], m: u8[21, 1025]",
     "return slice(x, axis=1, start=1) - slice(x, axis=1, stop=-1) * slice(m, "
     "axis=1, start=2)",
     "LoadShifted("},
    {"ShiftedColumns", "x: bf16[131, 77], k: i8[131, 77]",
     "return sum(x, axis=0), max(k, axis=0)", "LoadShifted("},
    {"ShiftedLookup", "t: f16[51, 601], i: i64[33]", "return embedding(t, i)",
     "LoadShifted("},
    {"ShiftedAndCached",
     "x: bf16[5, 9008]",
     "return softmax(slice(x, axis=1, stop=9001))",
     "return LoadShifted(",
     {},
     ForcedReduction::kLooped},
    {"PeeledScan", "x: f16[11, 1003]",
     "a, b = cummax(x) return a, b, cumsum(x)", "live.begin"},
    {"RaggedLines", "x: bf16[2, 197, 96]",
     "return transpose(x) order [0, 1, 2]", ".dense = true"},
    {"ComparedClamps", "x: i32[4099], h: i16[4099]", R"(
       top = where(x < 4, x, 4)
       a = clamp(x, 0, 4)
       b = where(top > 0, top, 0)
       c = top & ~(top >> 31)
       d = clamp(cast(x, i64), 0, 5)
       e = where(h < 0, 0, where(h > 4, 4, h))
       f = clamp(cast(arange(4099), i32) - 9, 0, 6)
       return a == 4, a != 0, b == 4, c == 4, d == 5, e == 4, f == 6, a, b, e)",
     "Select("},
    {"Strided", "x: f32[7, 40] strides [130, 3]", "return flip(x, axis=1) + 1",
     "Gather("},
    {"Padded", "x: f32[6, 21]",
     "return pad(x, 1.5, before=[1, 3], after=[2, 8])", "NonNegative<"},
    {"Lookup", "t: bf16[50, 64], i: i64[33], j: i32[64]",
     "return embedding(t, i), index_select(t, j, axis=1)", "faults.Raise"},
    {"Transposed", "a: bf16[132, 76], b: bf16[76, 132]",
     "return a + transpose(b)", ".Fill("},
    {"TransposedOdd",
     "x: f64[3, n, m]",
     "return transpose(x) order [0, 1, 2]",
     "Tile<F64",
     {{"n", 67}, {"m", 45}}},
    {"ToPlanar", "x: u8[2, 2100, 3], s: f32[3]",
     "return transpose(x / s) order [0, 1, 2]", ".dense = true"},
    {"FromPlanar", "x: f16[2, 3, 1501]", "return transpose(x) order [0, 1, 2]",
     "Tile<F16"},
    {"NarrowRows", "x: bf16[1003, 10]", "return softmax(x), argmax(x, axis=1)",
     ".Drain("},
    {"RowsInAWarp", "x: f32[301 * $, 64]", "return softmax(x)",
     "MergeInWarp<4>"},
    {"OddRows", "x: bf16[70 * $, 197], m: bool[197]",
     "return softmax(where(m, x, -inf))", "MergeInWarp<"},
    {"RowsInRegisters", "x: bf16[9 * $, 5120], w: bf16[5120]",
     "return layer_norm(x, w, w)", "RowExchange<decltype(v"},
    {"CachedRows",
     "x: bf16[2, 10, 4096], w: f32[10, 1]",
     "return layer_norm(x, w, axis=1)",
     "cache0.Get(",
     {},
     ForcedReduction::kLooped},
    {"PartlyCachedRows",
     "x: f64[2, n], y: i8[2, n]",
     "return softmax(x + y)",
     "cache1.Get(",
     {{"n", 30001}},
     ForcedReduction::kLooped},
    {"ClusteredRows",
     "x: bf16[2, 70001], w: bf16[70001]",
     "return softmax(x) * w",
     "FERRITE_CLUSTER(",
     {},
     ForcedReduction::kClustered},
    {"ClusterOfEveryCombiner",
     "x: f64[2, n], k: i8[2, n]",
     R"(a, b = var_mean(x, axis=1)
        y = softmax(x - reshape(a, [2, 1]))
        return b, y, argmin(y, axis=1), max(-1 - abs(x), axis=1),
               any(k > 99, axis=1))",
     "ClusterExchange<Moments<F64",
     {{"n", 701}},
     ForcedReduction::kClustered},
    {"ClusterWithIdleBlocks",
     "x: f32[3, n]",
     "return softmax(x), var(x, axis=1), argmax(x, axis=1)",
     "FERRITE_CLUSTER(3)",
     {{"n", 32}},
     ForcedReduction::kClustered},
    {"LoopedRows",
     "x: f32[3, n]",
     "a, b = var_mean(x, axis=1)\n return a, b, softmax(x), argmin(x, axis=1)",
     "batch-- > 0",
     {{"n", 9001}}},
    {"ScannedRows",
     "x: f32[9, 5000]",
     "return cumsum(softmax(x))",
     "RowScan<4, ",
     {},
     ForcedReduction::kLooped},
    {"ScannedColumns", "x: i16[70, 96]", "a, b = cummax(x, axis=0) return a, b",
     "ColumnScan<"},
    {"LongScan",
     "x: bf16[90001]",
     "return cumsum(x > 0, dtype=i32)",
     "RowScan<",
     {},
     ForcedReduction::kSplit},
    {"Groups", "x: bf16[16, 2048]",
     R"(y = reshape(rms_norm(x), [-1, 64])
        return y / max(abs(y), axis=1, keepdim=true))",
     "(group);"},
    {"NarrowOddRows", "x: bf16[1003, 33]", "return softmax(x)", ".Drain("},
    {"Strips",
     "x: f32[99, 2000]",
     "return softmax(x), sum(x, axis=0)",
     " % 2].Publish(",
     {},
     ForcedReduction::kPersistent},
    {"IdleLanes", "x: f32[5001]", "return min(abs(x) + 2)", "LanesWithin<"},
    {"EmptyRows",
     "x: f32[3, n]",
     "return sum(x, axis=1), var(x, axis=1)",
     "AddLanes",
     {{"n", 0}}},
    {"SplitRow",
     "x: f32[70001 * $]",
     "return argmax(x), max(x), var(x)",
     "IndexMin(",
     {},
     ForcedReduction::kSplit},
    {"Columns", "x: bf16[700 * $, 96]",
     "a, b = var_mean(x, axis=0)\n return a, b, argmax(x, axis=0)",
     "exchange.Merge("},
    {"KeptColumns", "x: f32[3, 50, 203]", "return softmax(x, axis=1)",
     "ColumnExchange<"},
    {"LoopedColumns",
     "x: f64[n, 36], k: i8[n, 36]",
     "return softmax(x, axis=0), sum(k, axis=0), any(k > 98, axis=0)",
     "Softmax<F64",
     {{"n", 301}}},
};

// So small that small tensors fill it.
Target TinyGpu() {
  Target target = Target::Hopper();
  target.cores = 4;
  target.threads_per_core = 512;
  target.bytes_per_microsecond /= Target::Hopper().cores;
  target.core_bytes_per_microsecond /= target.cores;
  return target;
}

absl::StatusOr<Graph> Parse(const Case& test, const Target& target) {
  const auto threads = [](const Target& gpu) {
    return gpu.cores * gpu.threads_per_core;
  };
  return ParseGraph(absl::StrReplaceAll(
      absl::StrCat("graph f(", test.inputs, ") {\n", test.body, "\n}"),
      {{"$", absl::StrCat(threads(target) / threads(TinyGpu()))}}));
}

absl::Status Check(const Graph& graph, const Arguments& call,
                   const absl::StatusOr<std::vector<Tensor>>& outputs) {
  FERRITE_RETURN_IF_ERROR(outputs.status());
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Bounds> bounds,
                           InterpretBounds(graph, call.inputs, call.sizes));
  for (int i = 0; i < bounds.size(); ++i) {
    const absl::Status status = CheckWithin(outputs->at(i), bounds[i]);
    if (!status.ok()) {
      return absl::InternalError(
          absl::StrCat("output ", i, ": ", status.message()));
    }
  }
  return absl::OkStatus();
}

absl::Status Emulate(const RandomProgram& program,
                     const ScheduleOptions& schedule, bool aligned) {
  FERRITE_ASSIGN_OR_RETURN(const Plan plan,
                           Schedule(program.graph, TinyGpu(), schedule));
  FERRITE_ASSIGN_OR_RETURN(
      const auto emulated,
      emulator::Program::Compile(plan, {.aligned = aligned}));
  for (const Arguments& call : program.calls) {
    FERRITE_RETURN_IF_ERROR(
        Check(program.graph, call, emulated.Run(call.inputs, call.sizes)));
  }
  return absl::OkStatus();
}

absl::StatusOr<RandomProgram> WithInputs(const Case& test,
                                         const Target& target) {
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, Parse(test, target));
  FERRITE_ASSIGN_OR_RETURN(const auto inputs, RandomInputs(graph, test.sizes));
  return RandomProgram{graph, {{inputs, test.sizes}}};
}

absl::Status CompileToCubin(const cuda::Nvrtc& nvrtc, const Graph& graph,
                            int capability) {
  FERRITE_ASSIGN_OR_RETURN(const Plan plan,
                           Schedule(graph, TargetFor(capability)));
  return nvrtc
      .Compile(GenerateSource(plan).text, DeviceHeaders(),
               CompilerFlags(capability))
      .status();
}

class CaseTest : public testing::TestWithParam<Case> {};

TEST_P(CaseTest, RunsOnTheEmulator) {
  const auto program = WithInputs(GetParam(), TinyGpu());
  ASSERT_THAT(program, IsOk());
  const ScheduleOptions options = GetParam().options();
  const auto plan = Schedule(program->graph, TinyGpu(), options);
  ASSERT_THAT(plan, IsOk());
  EXPECT_THAT(GenerateSource(*plan).text, HasSubstr(GetParam().mark));
  EXPECT_THAT(Emulate(*program, options, /*aligned=*/true), IsOk());
  EXPECT_THAT(Emulate(*program, options, /*aligned=*/false), IsOk());
}

TEST_P(CaseTest, CompilesToCubins) {
  const auto nvrtc = cuda::Nvrtc::Load();
  if (!nvrtc.ok()) GTEST_SKIP() << nvrtc.status();
  const auto graph = Parse(GetParam(), Target::Hopper());
  ASSERT_THAT(graph, IsOk());
  EXPECT_THAT(CompileToCubin(*nvrtc, *graph, 80), IsOk());
  EXPECT_THAT(CompileToCubin(*nvrtc, *graph, 90), IsOk());
}

TEST_P(CaseTest, RunsOnAGpu) {
  const CompileOptions options = {.device = Device::kCuda,
                                  .schedule = GetParam().options()};
  const auto target = DetectTarget(options);
  if (!target.ok()) GTEST_SKIP() << target.status();
  const auto program = WithInputs(GetParam(), *target);
  ASSERT_THAT(program, IsOk());
  const auto compiled = Compile(program->graph, options);
  ASSERT_THAT(compiled, IsOk());
  const Arguments& call = program->calls[0];
  const auto outputs = RunOnTensors(*compiled, call.inputs, {call.sizes});
  ASSERT_THAT(Check(program->graph, call, outputs), IsOk());
  // Not EXPECT_EQ, which would print the tensors.
  EXPECT_TRUE(outputs ==
              RunOnTensors(*compiled, call.inputs,
                           {.sizes = call.sizes, .misalignment = 1}));
}

INSTANTIATE_TEST_SUITE_P(Generator, CaseTest, testing::ValuesIn(kCases),
                         testing::PrintToStringParamName());

TEST(GeneratorTest, RandomGraphsCompileToCubins) {
  const auto nvrtc = cuda::Nvrtc::Load();
  if (!nvrtc.ok()) GTEST_SKIP() << nvrtc.status();
  const auto program = MakeRandomProgram(/*first_seed=*/0, /*count=*/8);
  ASSERT_THAT(program, IsOk());
  EXPECT_THAT(CompileToCubin(*nvrtc, program->graph, 80), IsOk());
  EXPECT_THAT(CompileToCubin(*nvrtc, program->graph, 90), IsOk());
}

TEST(GeneratorTest, SampleGraphsCompileToCubins) {
  const auto nvrtc = cuda::Nvrtc::Load();
  if (!nvrtc.ok()) GTEST_SKIP() << nvrtc.status();
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator("testdata")) {
    if (file.path().extension() != ".fir") continue;
    SCOPED_TRACE(file.path());
    const auto graph = LoadGraph(file.path().native());
    ASSERT_THAT(graph, IsOk());
    EXPECT_THAT(CompileToCubin(*nvrtc, *graph, 80), IsOk());
    EXPECT_THAT(CompileToCubin(*nvrtc, *graph, 90), IsOk());
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(GeneratorTest, ACacheMakesRoomForManyReductions) {
  std::string sum = "0";
  for (int i = 2; i < 16; ++i)
    absl::StrAppend(&sum, " + var(cast(x, f64) * ", i,
                    ", axis=1, keepdim=true)");
  const auto graph = ParseGraph(
      absl::StrCat("graph f(x: f32[512, 500000]) { return x / (", sum, ") }"));
  const Source source =
      GenerateSource(Schedule(*graph, Target::Hopper()).value());
  ASSERT_EQ(source.entries.size(), 1);
  const int exchanges = 14 * source.entries[0].threads / 32 * 24;
  EXPECT_GT(source.entries[0].shared_bytes, 200 << 10);
  EXPECT_LE(source.entries[0].shared_bytes + exchanges, 227 << 10);
}

TEST(GeneratorTest, ABadIndexIsReportedAndNotFollowed) {
  const auto program = WithInputs({.inputs = "t: f32[4, 1024], i: i64[5]",
                                   .body = "return embedding(t, i)"},
                                  TinyGpu());
  ASSERT_THAT(program, IsOk());
  const auto plan = Schedule(program->graph, TinyGpu());
  ASSERT_THAT(plan, IsOk());
  const auto emulated = emulator::Program::Compile(*plan);
  ASSERT_THAT(emulated, IsOk());
  std::vector<Tensor> inputs = program->calls[0].inputs;
  for (const int64_t index : {-1, 4}) {
    inputs[1].Set(3, index);
    EXPECT_THAT(emulated->Run(inputs, {}).status(),
                StatusIs(absl::StatusCode::kOutOfRange));
  }
}

}  // namespace
}  // namespace ferrite::gpu
