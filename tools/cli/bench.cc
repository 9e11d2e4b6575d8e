#include <algorithm>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/copy_bandwidth.h"
#include "ferrite/runtime/dump/kernel_graph.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/cli/bench_report.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/file_kind.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/output_guard.h"
#include "ferrite/tools/cli/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kJsonFlag = {"--json", "", "print the report as JSON"};
constexpr Flag kKernelFlag = {"--kernel", "N",
                              "time this one alone, in launch order from 0"};
constexpr Flag kTraceFlag = {"--trace", "FILE",
                             "write every sample as a trace for Perfetto"};

// Random inputs repeat after so many elements, which makes them quick to fill.
constexpr int64_t kInputPeriod = 1 << 20;
constexpr int kSamples = 15;
constexpr double kSampleSeconds = 0.02;
// Below this, a copy's time is mostly that of starting it.
constexpr int64_t kLeastCopyBytes = int64_t{1} << 20;

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// `time` gives the mean of so many runs.
absl::Status Sample(absl::FunctionRef<absl::StatusOr<double>(int)> time,
                    Timing& timing) {
  // Finding how many runs fill a sample also warms up the caches and clocks.
  int repeats = 1;
  for (; repeats < (1 << 20); repeats *= 2) {
    FERRITE_ASSIGN_OR_RETURN(const double seconds, time(repeats));
    if (seconds * repeats >= kSampleSeconds / 2) break;
  }
  timing.samples.resize(kSamples);
  for (double& sample : timing.samples) {
    FERRITE_ASSIGN_OR_RETURN(sample, time(repeats));
  }
  timing.seconds = Median(timing.samples);
  return absl::OkStatus();
}

// All of a step's timing but the time.
absl::StatusOr<Timing> WorkOf(const Plan& plan, int position,
                              const SizeBindings& sizes) {
  const Step& step = plan.steps[position];
  Timing timing = {.step = position, .operators = step.operators};
  if (!step.call && sizes == plan.size_hints)
    timing.estimated_seconds = 1e-6 * Microseconds(step.cost, plan.target);
  FERRITE_ASSIGN_OR_RETURN(timing.bytes, EvaluateSize(step.bytes, sizes));
  FERRITE_ASSIGN_OR_RETURN(timing.operations,
                           EvaluateSize(step.operations, sizes));
  return timing;
}

absl::Status TimeOneKernel(const Plan& plan, int step, PreparedCall& call,
                           BenchReport& report) {
  FERRITE_RETURN_IF_ERROR(CheckKernelNumber(plan, step, call.sizes()));
  FERRITE_ASSIGN_OR_RETURN(report.kernels.emplace_back(),
                           WorkOf(plan, step, call.sizes()));
  return Sample([&](int repeats) { return call.TimeStep(step, repeats); },
                report.kernels.back());
}

absl::Status TimeWholeCalls(const Plan& plan, PreparedCall& call,
                            BenchReport& report) {
  Timing& total = report.total.emplace();
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> path, call.FindPath());
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    const int64_t runs = std::ranges::count(path, step);
    if (runs == 0 || plan.steps[step].control ||
        !plan.steps[step].RunsAt(call.sizes()))
      continue;
    FERRITE_ASSIGN_OR_RETURN(Timing kernel, WorkOf(plan, step, call.sizes()));
    kernel.bytes *= runs;
    kernel.operations *= runs;
    if (kernel.estimated_seconds)
      *kernel.estimated_seconds *= static_cast<double>(runs);
    total.bytes += kernel.bytes;
    total.operations += kernel.operations;
    if (kernel.estimated_seconds)
      total.estimated_seconds =
          total.estimated_seconds.value_or(0) + *kernel.estimated_seconds;
    report.kernels.push_back(std::move(kernel));
  }
  FERRITE_RETURN_IF_ERROR(
      Sample([&](int repeats) { return call.Time(repeats); }, total));
  for (int round = 0; round < kSamples; ++round) {
    FERRITE_ASSIGN_OR_RETURN(const std::vector<double> seconds,
                             call.TimeSteps());
    for (Timing& kernel : report.kernels) {
      kernel.samples.push_back(seconds[kernel.step]);
    }
  }
  // With one kernel, the time of a whole call is the better measurement.
  if (path.size() == plan.steps.size() && report.kernels.size() == 1)
    report.kernels[0].samples = total.samples;
  for (Timing& kernel : report.kernels) kernel.seconds = Median(kernel.samples);
  return absl::OkStatus();
}

absl::Status TimeProgram(const Job& job, std::optional<int> step,
                         Console console, BenchReport& report) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs,
                           job.Inputs(kInputPeriod));
  CompileOptions options = job.compile;
  FERRITE_ASSIGN_OR_RETURN(options.tier, TierForTiming(options.tier));
  const absl::Time start = absl::Now();
  FERRITE_ASSIGN_OR_RETURN(const Program program, Compile(job.graph, options));
  report.compile_seconds = absl::ToDoubleSeconds(absl::Now() - start);
  report.cached = program.was_cached();
  Warn(program.plan(), console);

  FERRITE_ASSIGN_OR_RETURN(PreparedCall call,
                           PreparedCall::Create(program, inputs, job.run));
  FERRITE_RETURN_IF_ERROR(call.Run());
  return step ? TimeOneKernel(program.plan(), *step, call, report)
              : TimeWholeCalls(program.plan(), call, report);
}

absl::StatusOr<Outcome> Bench(const CommandLine& line, Console console) {
  FERRITE_ASSIGN_OR_RETURN(const std::optional<int> step,
                           line.SmallInteger(kKernelFlag));
  const std::optional<std::string> trace = line.Text(kTraceFlag);
  if (trace) {
    FERRITE_RETURN_IF_ERROR(OutputGuard(line).Check(*trace, FileKind::kTrace));
  }
  FERRITE_ASSIGN_OR_RETURN(Job job, Job::Load(line, console));
  // A program that records its calls takes longer over each.
  job.compile.dump_dir = "";
  BenchReport report = {
      .graph = job.graph.name,
      .device = std::string(Name(job.compile.device)),
      .sizes = job.run.sizes,
      .copy_bytes = kLeastCopyBytes,
  };
  FERRITE_RETURN_IF_ERROR(TimeProgram(job, step, console, report));
  for (const Timing& kernel : report.kernels) {
    report.copy_bytes = std::max(report.copy_bytes, kernel.bytes);
  }
  FERRITE_ASSIGN_OR_RETURN(
      report.copy_bytes_per_second,
      MeasureCopyBandwidth(job.compile, report.copy_bytes, job.run.threads));
  console.out << (line.Has(kJsonFlag) ? ToJson(report) : ToTable(report))
              << std::flush;
  if (trace) FERRITE_RETURN_IF_ERROR(ReplaceFile(*trace, ToTrace(report)));
  return Outcome::kDone;
}

}  // namespace

Subcommand BenchSubcommand() {
  return {
      .name = "bench",
      .summary = "time each kernel against this machine's copy speed",
      .details =
          R"(Compiles GRAPH and gives the median time, GB/s and GFLOP/s of each kernel and
of a whole call. Traffic counts only the bytes that a kernel must move. The
yardstick is a plain copy that moves as many as the largest kernel does, so
that both fit the same caches.)",
      .flags = {kInputFlag, kSizeFlag, kFixFlag, kConstantFlag, kExampleFlag,
                kDeviceFlag, kKernelFlag, kJsonFlag, kTraceFlag, kUnfusedFlag,
                kTuningFlag, kSeedFlag, kThreadsFlag},
      .run = Bench,
  };
}

}  // namespace ferrite::cli
