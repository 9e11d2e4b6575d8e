#include "ferrite/runtime/tuner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/runtime/progress_line.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// A smaller gain may be noise.
constexpr double kLeastGain = 0.03;
constexpr int kMinRounds = 9;
constexpr int kMaxRounds = 301;
constexpr absl::Duration kTimingTime = absl::Milliseconds(100);
// Random inputs repeat after this many elements, as drawing them is slow.
constexpr int64_t kInputPeriod = 1 << 20;

// By tuning key.
template <typename T>
using ByKernel = std::map<std::string, T>;

// For a kernel that has a tuning key.
bool CombinesFloats(const FusedKernel& kernel) {
  return std::ranges::any_of(kernel.body, [&](const Statement& statement) {
    return statement.combines() &&
           std::ranges::any_of(statement.operands, [&](int operand) {
             return IsFloat(kernel.body[operand].type);
           });
  });
}

// The code that runs for each key at `sizes`.
ByKernel<std::string> Listings(const Plan& plan, const SizeBindings& sizes) {
  ByKernel<std::string> listings;
  for (const Step& step : plan.steps) {
    if (step.tuning_key.empty() || !step.RunsAt(sizes)) continue;
    absl::StrAppend(&listings[step.tuning_key],
                    ToString(plan.kernels[step.kernel]), ToString(step.sizes));
  }
  return listings;
}

// A program that is ready to be timed.
struct Contender {
  absl::Status TimeOnce() {
    FERRITE_ASSIGN_OR_RETURN(const std::vector<double> seconds,
                             call.TimeSteps());
    ByKernel<double> totals;
    for (size_t i = 0; i < seconds.size(); ++i) {
      const Step& step = program.plan().steps[i];
      if (step.RunsAt(call.sizes())) totals[step.tuning_key] += seconds[i];
    }
    for (const auto& [key, total] : totals) samples[key].push_back(total);
    return absl::OkStatus();
  }

  double Median(const std::string& key) {
    std::vector<double>& own = samples[key];
    std::ranges::sort(own);
    return own[own.size() / 2];
  }

  Program program;
  PreparedCall call;
  ByKernel<std::vector<double>> samples;
};

class Tuner {
 public:
  Tuner(const Graph& graph, CompileOptions options, const TuneOptions& how)
      : graph_(graph),
        options_(std::move(options)),
        how_(how),
        result_{options_.schedule.tuning} {
    options_.dump_dir = "";
    // Each kernel is timed alone, and keeps its choice when it shares a launch.
    options_.schedule.share_launches = false;
    options_.schedule.tuning.try_emplace(std::string(kOtherKernels));
  }

  absl::StatusOr<Tuned> Run(std::optional<std::span<const Tensor>> given) && {
    FERRITE_ASSIGN_OR_RETURN(options_.tier, TierForTiming(options_.tier));
    FERRITE_ASSIGN_OR_RETURN(target_, DetectTarget(options_));
    FERRITE_ASSIGN_OR_RETURN(const Plan plan,
                             Schedule(graph_, target_, options_.schedule));
    sizes_ = how_.run.sizes;
    sizes_.insert(plan.size_hints.begin(), plan.size_hints.end());
    FindKernels(plan);
    if (kernels_.empty()) return std::move(result_);

    std::vector<Tensor> drawn;
    RunOptions run = how_.run;
    if (!given) {
      for (const std::string& size : plan.sizes) run.sizes[size] = sizes_[size];
      FERRITE_ASSIGN_OR_RETURN(
          drawn, RandomInputs(graph_, sizes_, /*seed=*/0, kInputPeriod));
    }
    const auto prepare =
        [&](const CompileOptions& options) -> absl::StatusOr<Contender> {
      FERRITE_ASSIGN_OR_RETURN(Program program, Compile(graph_, options));
      FERRITE_ASSIGN_OR_RETURN(
          PreparedCall call,
          PreparedCall::Create(program, given.value_or(drawn), run));
      FERRITE_RETURN_IF_ERROR(call.Run());
      return Contender{std::move(program), std::move(call)};
    };
    FERRITE_ASSIGN_OR_RETURN(Contender untuned, prepare(options_));
    for (const Knob& knob : kKnobs) {
      for (int value = knob.least; value <= knob.most && HasTime(); ++value) {
        if (value != 0)
          FERRITE_RETURN_IF_ERROR(Try(knob, value, prepare, untuned));
      }
    }
    for (const auto& [key, kernel] : kernels_)
      result_.tuning[key] = kernel.best;
    result_.progress.elapsed = absl::Now() - start_;
    return std::move(result_);
  }

 private:
  using Prepare =
      absl::FunctionRef<absl::StatusOr<Contender>(const CompileOptions&)>;

  struct Subject {
    TunedKernel best;
    double seconds = 0;           // untuned
    double share = 1;             // of that, with the best choice
    std::set<std::string> tried;  // listings
  };

  void FindKernels(const Plan& plan) {
    std::set<std::string> fixed;
    for (const Step& step : plan.steps) {
      if (step.tuning_key.empty()) continue;
      if (how_.keep_bits &&
          CombinesFloats(std::get<FusedKernel>(plan.kernels[step.kernel])))
        fixed.insert(step.tuning_key);
      if (!step.RunsAt(sizes_) || result_.tuning.contains(step.tuning_key))
        continue;
      kernels_[step.tuning_key].best.label =
          absl::StrJoin(step.operators, ", ");
    }
    for (const std::string& key : fixed) kernels_.erase(key);
    IsNew(plan);
    result_.progress.kernels = kernels_.size();
  }

  // True if some kernel has code that has not been timed.
  bool IsNew(const Plan& plan) {
    ByKernel<std::string> listings = Listings(plan, sizes_);
    fresh_.clear();
    for (auto& [key, kernel] : kernels_) {
      if (kernel.tried.insert(std::move(listings[key])).second)
        fresh_.push_back(key);
    }
    return !fresh_.empty();
  }

  bool HasTime() const {
    return absl::Now() - start_ + longest_trial_ < how_.budget;
  }

  absl::Status Try(const Knob& knob, int value, Prepare prepare,
                   Contender& untuned) {
    const absl::Time start = absl::Now();
    CompileOptions options = options_;
    Tuning& tuning = options.schedule.tuning;
    for (const auto& [key, kernel] : kernels_) {
      tuning[key] = kernel.best;
      tuning[key].choice.*knob.field = value;
    }
    // A choice that cannot be built or run has simply lost.
    const absl::StatusOr<Plan> plan =
        Schedule(graph_, target_, options.schedule);
    if (!plan.ok() || !IsNew(*plan)) return absl::OkStatus();
    absl::StatusOr<Contender> rival = prepare(options);
    if (!rival.ok()) return options.interrupt.Check();

    untuned.samples.clear();
    const absl::Time end = absl::Now() + kTimingTime;
    for (int round = 0;
         round < kMinRounds || (round < kMaxRounds && absl::Now() < end);
         ++round) {
      FERRITE_RETURN_IF_ERROR(untuned.TimeOnce());
      FERRITE_RETURN_IF_ERROR(rival->TimeOnce());
    }
    for (const std::string& key : fresh_) {
      Subject& kernel = kernels_[key];
      kernel.seconds = untuned.Median(key);
      const double share = rival->Median(key) / kernel.seconds;
      if (share < kernel.share * (1 - kLeastGain)) {
        kernel.best = tuning[key];
        kernel.share = share;
      }
    }
    longest_trial_ = std::max(longest_trial_, absl::Now() - start);
    Report();
    return absl::OkStatus();
  }

  void Report() {
    TuneProgress& progress = result_.progress;
    ++progress.trials;
    progress.improved = 0;
    double before = 0, after = 0;
    for (const auto& [key, kernel] : kernels_) {
      progress.improved += kernel.share < 1;
      before += kernel.seconds;
      after += kernel.seconds * kernel.share;
    }
    progress.speedup = after > 0 ? before / after : 1;
    progress.elapsed = absl::Now() - start_;
    if (how_.report) how_.report(progress);
  }

  const Graph& graph_;
  CompileOptions options_;
  const TuneOptions& how_;
  const absl::Time start_ = absl::Now();
  absl::Duration longest_trial_;
  Target target_;
  SizeBindings sizes_;
  ByKernel<Subject> kernels_;
  std::vector<std::string> fresh_;  // the keys whose code the last plan changed
  Tuned result_;
};

}  // namespace

std::string ToString(const TuneProgress& progress) {
  return absl::StrFormat(
      "%d of %d kernels improved, %.2fx, after %d trials in %.0f s",
      progress.improved, progress.kernels, progress.speedup, progress.trials,
      absl::ToDoubleSeconds(progress.elapsed));
}

absl::StatusOr<Tuned> Tune(const Graph& graph,
                           std::optional<std::span<const Tensor>> inputs,
                           const CompileOptions& options,
                           const TuneOptions& how) {
  return Tuner(graph, options, how).Run(inputs);
}

std::function<void(const TuneProgress&)> ReportOnTerminal() {
  return
      [line = std::make_shared<ProgressLine>()](const TuneProgress& progress) {
        line->Show("tuning: " + ToString(progress));
      };
}

}  // namespace ferrite
