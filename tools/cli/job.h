// What the subcommands that compile a graph have in common.

#ifndef FERRITE_TOOLS_CLI_JOB_H_
#define FERRITE_TOOLS_CLI_JOB_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/model_flags.h"

namespace ferrite::cli {

inline constexpr Flag kDeviceFlag = {
    "--device", "cpu|cuda", "where to run (default: a dump's own, or cpu)"};
inline constexpr Flag kSizeFlag = {"--size", "NAME=N",
                                   "the value of a size; may be repeated"};
inline constexpr Flag kSeedFlag = {"--seed", "N",
                                   "for the inputs not given (default: 0)"};
inline constexpr Flag kThreadsFlag = {
    "--threads", "N", "the most CPU threads to use (default: all)"};
inline constexpr Flag kUnfusedFlag = {
    "--unfused", "OP,...", "operators to keep out of fusion, or 'all'"};
inline constexpr Flag kTuningFlag = {
    "--tuning", "FILE", "use the choices that 'ferrite tune' wrote"};
inline constexpr Flag kRtolFlag = {"--rtol", "X",
                                   "the relative tolerance of a comparison"};
inline constexpr Flag kAtolFlag = {"--atol", "X",
                                   "the absolute tolerance of a comparison"};

// What the flags above say, whatever the graph.
struct Settings {
  static absl::StatusOr<Settings> Read(const CommandLine& line);

  std::optional<Device> device;
  uint64_t seed = 0;
  int threads = 0;
  ToleranceOverrides tolerance;
};

// A graph, with all that the flags and its file say about a call of it.
struct Job {
  // Tells the user of each size that took a default. A dump brings its own
  // options, sizes and inputs.
  static absl::StatusOr<Job> Load(const CommandLine& line, Console console);

  // The given inputs, with random ones for the rest, which repeat after
  // `period` elements.
  absl::StatusOr<std::vector<Tensor>> Inputs(int64_t period = INT64_MAX) const;

  Graph graph;
  CompileOptions compile;
  RunOptions run;  // binds every size
  std::vector<std::optional<Tensor>> given;
  uint64_t seed = 0;
};

// The same call as a dump. It has an outcome if the file records one, and no
// input is replaced. `path` may also be a data set of an ONNX test case.
absl::StatusOr<Dump> LoadCall(const std::string& path, const CommandLine& line,
                              Console console);

// True if LoadCall takes `path` for such a data set, as it does any folder.
bool IsDataSet(const std::string& path);

// Tells the user what the scheduler had to say about the options.
void Warn(const Plan& plan, Console console);

// Such as "rows=512, columns=8".
std::string FormatSizes(const SizeBindings& sizes);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_JOB_H_
