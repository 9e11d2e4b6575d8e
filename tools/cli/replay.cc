#include "ferrite/runtime/dump/replay.h"

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/frontends/onnx/data_set.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/child.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/junit.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

using enum TestCase::Result;

constexpr Flag kCheckFlag = {
    "--check", "", "compare with the interpreter, not the recorded outputs"};
constexpr Flag kCheckNanFlag = {"--check-nan", "",
                                "also fail if a kernel stores a NaN"};
constexpr Flag kCheckFiniteFlag = {"--check-finite", "",
                                   "the same for a NaN or an infinity"};
constexpr Flag kJunitFlag = {"--junit", "FILE",
                             "write the results as JUnit XML"};

absl::StatusOr<ReplayOptions> ReadOptions(const CommandLine& line) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  ReplayOptions options = {.against_interpreter = line.Has(kCheckFlag),
                           .tolerance = settings.tolerance,
                           .threads = settings.threads};
  if (line.Has(kCheckNanFlag)) options.nan_check = NanCheck::kNan;
  if (line.Has(kCheckFiniteFlag)) options.nan_check = NanCheck::kNanAndInfinity;
  return options;
}

// An ONNX test case's outputs hold to the tolerance of ONNX's own runner.
void UseOnnxTolerance(const Dump& dump, ToleranceOverrides& tolerance) {
  const bool is_coarse =
      std::ranges::count(*dump.outputs, DType::kBF16, &Tensor::dtype) > 0;
  tolerance.relative = tolerance.relative.value_or(is_coarse ? 0x1p-6 : 1e-3);
  tolerance.absolute = tolerance.absolute.value_or(1e-7);
}

TestCase ReplayFile(const std::string& path, const CommandLine& line,
                    ReplayOptions options, Console console) {
  const absl::Time start = absl::Now();
  const absl::StatusOr<Dump> dump = LoadCall(path, line, console);
  const bool is_onnx_test = IsDataSet(path) && !options.against_interpreter;
  if (dump.ok() && is_onnx_test) UseOnnxTolerance(*dump, options.tolerance);
  const absl::StatusOr<Verdict> verdict =
      dump.ok() ? ReplayInChild(*dump, options) : dump.status();
  TestCase test = {.name = path,
                   .seconds = absl::ToDoubleSeconds(absl::Now() - start)};
  if (verdict.ok()) {
    // The point of an ONNX test case may be that its outputs are infinite.
    const bool passes =
        verdict->kind == Verdict::Kind::kAgrees ||
        (verdict->kind == Verdict::Kind::kChecksNothing && is_onnx_test);
    test.result = passes ? kPassed : kFailed;
    test.message = verdict->summary;
    test.details = absl::StrJoin(verdict->details, "\n");
  } else {
    test.result = kError;
    test.message = "cannot be replayed";
    test.details = absl::StripPrefix(verdict.status().message(), path + ": ");
  }
  return test;
}

void Show(const TestCase& test, std::ostream& out) {
  constexpr const char* kLabels[] = {"ok    ", "FAIL  ", "ERROR "};
  out << kLabels[static_cast<int>(test.result)] << Printable(test.name) << ": "
      << test.message << "\n";
  for (const std::string_view detail :
       absl::StrSplit(test.details, '\n', absl::SkipEmpty())) {
    out << "      " << detail << "\n";
  }
  out.flush();
}

absl::StatusOr<Outcome> ReplayFiles(const CommandLine& line, Console console) {
  FERRITE_ASSIGN_OR_RETURN(const ReplayOptions options, ReadOptions(line));
  const std::optional<std::string> junit = line.Text(kJunitFlag);
  if (junit) {
    FERRITE_RETURN_IF_ERROR(
        OutputGuard(line).Check(*junit, FileKind::kJunitReport));
  }
  std::vector<TestCase> tests;
  for (const std::string& path : line.graph_paths()) {
    std::vector<std::string> calls = onnx::ListDataSets(path);
    if (calls.empty()) calls = {path};
    for (const std::string& call : calls) {
      tests.push_back(ReplayFile(call, line, options, console));
      Show(tests.back(), console.out);
    }
  }
  const auto count = [&](TestCase::Result result) {
    return std::ranges::count(tests, result, &TestCase::result);
  };
  if (tests.size() > 1) {
    console.out << count(kPassed) << " passed, " << count(kFailed)
                << " failed, " << count(kError) << " could not be replayed\n"
                << std::flush;
  }
  if (junit) {
    FERRITE_RETURN_IF_ERROR(
        ReplaceFile(*junit, ToJunit("ferrite.replay", tests)));
  }
  if (count(kError) > 0) return Outcome::kError;
  return count(kFailed) > 0 ? Outcome::kResultsDiffer : Outcome::kDone;
}

}  // namespace

Subcommand ReplaySubcommand() {
  return {
      .name = "replay",
      .summary = "make recorded calls again, and find the kernel that differs",
      .details =
          R"(Runs each GRAPH, and compares what it gives with the outputs that it records,
or else with the interpreter's. If they differ, it names the first wrong kernel
and the worst element. Tolerances are as for 'ferrite run'. GRAPH may also be
the folder of an ONNX test case, whose outputs get ONNX's own tolerances.

The exit status is 2 if any file cannot be replayed, or else 1 if any differs,
crashes, fails a check or has no finite value to compare.)",
      .flags = {kDeviceFlag, kCheckFlag, kRtolFlag, kAtolFlag, kCheckNanFlag,
                kCheckFiniteFlag, kJunitFlag, kSizeFlag, kSeedFlag,
                kThreadsFlag},
      .takes_many_graphs = true,
      .run = ReplayFiles,
  };
}

}  // namespace ferrite::cli
