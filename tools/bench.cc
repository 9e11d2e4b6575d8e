#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/bench_report.h"
#include "ferrite/tools/command_line.h"
#include "ferrite/tools/job.h"
#include "ferrite/tools/subcommands.h"

namespace ferrite::cli {
namespace {

constexpr Flag kJsonFlag = {"--json", "", "print the report as JSON"};

constexpr int kSamples = 15;
constexpr double kSampleSeconds = 0.02;
// Below this, a copy's time is mostly that of starting it.
constexpr int64_t kLeastCopyBytes = int64_t{1} << 20;

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

absl::StatusOr<double> TimeCall(PreparedCall& call) {
  // Finding how many calls fill a sample also warms up the caches and clocks.
  int repeats = 1;
  for (; repeats < (1 << 20); repeats *= 2) {
    FERRITE_ASSIGN_OR_RETURN(const double seconds, call.Time(repeats));
    if (seconds * repeats >= kSampleSeconds / 2) break;
  }
  std::vector<double> samples(kSamples);
  for (double& sample : samples) {
    FERRITE_ASSIGN_OR_RETURN(sample, call.Time(repeats));
  }
  return Median(std::move(samples));
}

absl::StatusOr<std::vector<Timing>> TimeKernels(const Plan& plan,
                                                PreparedCall& call) {
  std::vector<std::vector<double>> samples(plan.steps.size());
  for (int round = 0; round < kSamples; ++round) {
    FERRITE_ASSIGN_OR_RETURN(const std::vector<double> seconds,
                             call.TimeSteps());
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i].push_back(seconds[i]);
    }
  }
  std::vector<Timing> timings;
  for (size_t i = 0; i < samples.size(); ++i) {
    const Step& step = plan.steps[i];
    Timing timing = {step.operators, Median(std::move(samples[i]))};
    FERRITE_ASSIGN_OR_RETURN(timing.bytes,
                             EvaluateSize(step.bytes, call.sizes()));
    FERRITE_ASSIGN_OR_RETURN(timing.operations,
                             EvaluateSize(step.operations, call.sizes()));
    timings.push_back(std::move(timing));
  }
  return timings;
}

absl::Status TimeProgram(const Job& job, BenchReport& report) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, job.Inputs());
  const absl::Time start = absl::Now();
  FERRITE_ASSIGN_OR_RETURN(const Program program,
                           Compile(job.graph, job.compile));
  report.compile_seconds = absl::ToDoubleSeconds(absl::Now() - start);
  report.cached = program.was_cached();

  FERRITE_ASSIGN_OR_RETURN(PreparedCall call,
                           PreparedCall::Create(program, inputs, job.run));
  FERRITE_RETURN_IF_ERROR(call.Run());
  FERRITE_ASSIGN_OR_RETURN(report.total.seconds, TimeCall(call));
  FERRITE_ASSIGN_OR_RETURN(report.kernels, TimeKernels(program.plan(), call));
  // With one kernel, the time of a whole call is the better measurement.
  if (report.kernels.size() == 1) {
    report.kernels[0].seconds = report.total.seconds;
  }
  return absl::OkStatus();
}

absl::StatusOr<Outcome> Bench(const CommandLine& line, Console console) {
  FERRITE_ASSIGN_OR_RETURN(const Job job, Job::Load(line, console));
  BenchReport report = {
      .graph = job.graph.name,
      .device = job.compile.device == Device::kCpu ? "cpu" : "cuda",
      .sizes = job.run.sizes,
      .copy_bytes = kLeastCopyBytes,
  };
  FERRITE_RETURN_IF_ERROR(TimeProgram(job, report));
  for (const Timing& kernel : report.kernels) {
    report.total.bytes += kernel.bytes;
    report.total.operations += kernel.operations;
    report.copy_bytes = std::max(report.copy_bytes, kernel.bytes);
  }
  FERRITE_ASSIGN_OR_RETURN(
      report.copy_bytes_per_second,
      MeasureCopyBandwidth(job.compile, report.copy_bytes, job.run.threads));
  console.out << (line.Has(kJsonFlag) ? ToJson(report) : ToTable(report));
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
      .flags = {kInputFlag, kSizeFlag, kDeviceFlag, kJsonFlag, kSeedFlag,
                kThreadsFlag},
      .run = Bench,
  };
}

}  // namespace ferrite::cli
