// Finds better choices than the cost model's, by timing them on this machine.
//
//   FERRITE_ASSIGN_OR_RETURN(Tuned tuned, Tune(graph, inputs, options));
//   options.schedule.tuning = tuned.tuning;
//
// Each trial turns one knob of every kernel, compiles the program, and times it
// in turns with the untuned one. Each kernel keeps its own best. Fusion is left
// as it is.

#ifndef FERRITE_RUNTIME_TUNER_H_
#define FERRITE_RUNTIME_TUNER_H_

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

struct TuneProgress {
  int trials = 0;   // programs compiled and timed
  int kernels = 0;  // those being tuned
  int improved = 0;
  double speedup = 1;  // of those kernels together
  absl::Duration elapsed;
};

// Such as "3 of 5 kernels improved, 1.12x, after 9 trials in 14 s".
std::string ToString(const TuneProgress& progress);

struct TuneOptions {
  // No trial starts unless it is expected to end within this.
  absl::Duration budget = absl::Seconds(60);
  // Leaves alone the kernels whose results tuning could round differently:
  // those that reduce or scan floats.
  bool keep_bits = false;
  RunOptions run;
  // Called after each trial.
  std::function<void(const TuneProgress&)> report;
};

struct Tuned {
  Tuning tuning;
  TuneProgress progress;
};

// Adds to `options.schedule.tuning` the kernels that it lacks. If there are
// none, nothing is compiled or timed. Without `inputs`, they are random, at
// the size hints.
absl::StatusOr<Tuned> Tune(const Graph& graph,
                           std::optional<std::span<const Tensor>> inputs,
                           const CompileOptions& options,
                           const TuneOptions& how = {});

// A TuneOptions::report for a user at a terminal. Its line is erased when the
// last copy of it is destroyed.
std::function<void(const TuneProgress&)> ReportOnTerminal();

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_TUNER_H_
