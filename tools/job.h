// What the subcommands that compile a graph have in common.

#ifndef FERRITE_TOOLS_JOB_H_
#define FERRITE_TOOLS_JOB_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/tools/command_line.h"

namespace ferrite::cli {

inline constexpr Flag kDeviceFlag = {"--device", "cpu|cuda",
                                     "where to run (default: cpu)"};
inline constexpr Flag kSizeFlag = {"--size", "NAME=N",
                                   "the value of a size; may be repeated"};
inline constexpr Flag kInputFlag = {
    "--input", "NAME=FILE", "an input, from a .npy file; may be repeated"};
inline constexpr Flag kSeedFlag = {"--seed", "N",
                                   "for the inputs not given (default: 0)"};
inline constexpr Flag kThreadsFlag = {
    "--threads", "N", "the most CPU threads to use (default: all)"};

// A graph, with all that the flags above say about it.
struct Job {
  // Tells the user of each size that took a default.
  static absl::StatusOr<Job> Load(const CommandLine& line, Console console);

  // The given inputs, with random ones for the rest.
  absl::StatusOr<std::vector<Tensor>> Inputs() const;

  Graph graph;
  CompileOptions compile;
  RunOptions run;  // binds every size
  std::vector<std::optional<Tensor>> given;
  uint64_t seed = 0;
};

// Such as "rows=512, columns=8".
std::string FormatSizes(const SizeBindings& sizes);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_JOB_H_
