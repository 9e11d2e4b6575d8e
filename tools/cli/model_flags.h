// Reads a graph as the flags that name its sizes and inputs say.

#ifndef FERRITE_TOOLS_CLI_MODEL_FLAGS_H_
#define FERRITE_TOOLS_CLI_MODEL_FLAGS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/tools/cli/command_line.h"

namespace ferrite::cli {

inline constexpr Flag kInputFlag = {
    "--input", "NAME=FILE", "an input, from a .npy file; may be repeated"};
inline constexpr Flag kConstantFlag = {
    "--constant", "NAME=FILE",
    "make an input a constant, from a .npy file; may be repeated"};
inline constexpr Flag kFixFlag = {"--fix", "NAME=N",
                                  "make a size a constant; may be repeated"};
inline constexpr Flag kExampleFlag = {
    "--example", "NAME=N,...",
    "a shape that an ONNX model's input must be able to have"};

// For each of `names`, what follows "name=" in a value of `flag`.
absl::StatusOr<std::vector<std::optional<std::string>>> Assignments(
    const CommandLine& line, const Flag& flag,
    std::span<const std::string> names);

// The graph of a .fir, .firb, .onnx or .fird file, with what the flags fix.
absl::StatusOr<Graph> LoadAnyGraph(const std::string& path,
                                   const CommandLine& line);

// For each input of `graph`, the .npy file that --input gives it, if any.
absl::StatusOr<std::vector<std::optional<Tensor>>> ReadInputs(
    const CommandLine& line, const Graph& graph);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_MODEL_FLAGS_H_
