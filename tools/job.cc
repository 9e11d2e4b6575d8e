#include "ferrite/tools/job.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/command_line.h"
#include "ferrite/tools/npy.h"
#include "ferrite/tools/sizes.h"

namespace ferrite::cli {
namespace {

using Texts = std::vector<std::optional<std::string>>;

// For each of `names`, what follows "name=" in a value of `flag`. Names and
// values may both hold '=', so the longest name that fits is taken.
absl::StatusOr<Texts> Assignments(const CommandLine& line, const Flag& flag,
                                  std::span<const std::string> names) {
  Texts texts(names.size());
  for (const std::string& word : line.All(flag)) {
    std::optional<size_t> best;
    for (size_t i = 0; i < names.size(); ++i) {
      if (word.starts_with(names[i] + "=") &&
          (!best || names[i].size() > names[*best].size())) {
        best = i;
      }
    }
    if (!best) {
      const std::string known = Printable(absl::StrJoin(names, ", "));
      return BadValue(flag,
                      absl::StrCat(flag.value, " with a name from the graph (",
                                   names.empty() ? "it has none" : known, ")"),
                      word);
    }
    if (texts[*best]) {
      return absl::InvalidArgumentError(
          absl::StrCat(flag.name, " gives ", Quote(names[*best]), " twice"));
    }
    texts[*best] = word.substr(names[*best].size() + 1);
  }
  return texts;
}

absl::StatusOr<Device> ReadDevice(const CommandLine& line) {
  const std::string name = line.Text(kDeviceFlag).value_or("cpu");
  if (name == "cpu") return Device::kCpu;
  if (name == "cuda") return Device::kCuda;
  return BadValue(kDeviceFlag, "cpu or cuda", name);
}

absl::StatusOr<SizeBindings> ReadSizes(const CommandLine& line,
                                       const Graph& graph) {
  FERRITE_ASSIGN_OR_RETURN(const Texts texts,
                           Assignments(line, kSizeFlag, graph.sizes));
  SizeBindings sizes;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!texts[i]) continue;
    int64_t& value = sizes[graph.sizes[i]];
    if (!absl::SimpleAtoi(*texts[i], &value) || value < 0) {
      return BadValue(kSizeFlag, "an integer of 0 or more", *texts[i]);
    }
  }
  return sizes;
}

absl::StatusOr<std::vector<std::optional<Tensor>>> ReadInputs(
    const CommandLine& line, const Graph& graph) {
  std::vector<std::string> names;
  for (const GraphInput& input : graph.inputs) names.push_back(input.name);
  FERRITE_ASSIGN_OR_RETURN(const Texts paths,
                           Assignments(line, kInputFlag, names));
  std::vector<std::optional<Tensor>> given(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i]) continue;
    const DType wanted = graph.type(graph.inputs[i].value).dtype;
    FERRITE_ASSIGN_OR_RETURN(given[i], LoadNpy(*paths[i], wanted));
  }
  return given;
}

// Binds the sizes that the given inputs imply, and returns expressions that are
// zero if those inputs have their declared shapes.
absl::StatusOr<std::vector<Expr>> MatchInputs(const Job& job,
                                              SizeBindings& sizes) {
  std::vector<Expr> zeros;
  for (size_t i = 0; i < job.given.size(); ++i) {
    if (!job.given[i]) continue;
    const TensorType& declared = job.graph.type(job.graph.inputs[i].value);
    const TensorType actual = job.given[i]->type();
    const SizeBindings before = sizes;
    bool fits = actual.dtype == declared.dtype &&
                actual.shape.size() == declared.shape.size();
    for (size_t axis = 0; fits && axis < actual.shape.size(); ++axis) {
      zeros.push_back(declared.shape[axis] - actual.shape[axis]);
      sizes = DeduceSizes(job.graph, zeros, std::move(sizes));
      fits = MayBeZero(zeros.back(), sizes);
    }
    if (!fits) {
      return absl::InvalidArgumentError(absl::StrCat(
          "input ", Quote(job.graph.inputs[i].name), " must be ",
          ToString(declared), before.empty() ? "" : " with ",
          FormatSizes(before), ", but its file holds ", ToString(actual)));
    }
  }
  return zeros;
}

absl::StatusOr<SizeBindings> ChooseSizes(const CommandLine& line,
                                         const Job& job, Console console) {
  FERRITE_ASSIGN_OR_RETURN(SizeBindings known, ReadSizes(line, job.graph));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> zeros,
                           MatchInputs(job, known));
  known = DeduceSizes(job.graph, zeros, std::move(known));
  FERRITE_ASSIGN_OR_RETURN(SizeBindings all,
                           CompleteSizes(job.graph, zeros, known));
  SizeBindings defaults = all;
  for (const auto& [name, value] : known) defaults.erase(name);
  if (!defaults.empty()) {
    console.err << "ferrite: assuming " << FormatSizes(defaults)
                << " (change with --size)\n";
  }
  return all;
}

}  // namespace

absl::StatusOr<Job> Job::Load(const CommandLine& line, Console console) {
  Job job;
  FERRITE_ASSIGN_OR_RETURN(job.compile.device, ReadDevice(line));
  FERRITE_ASSIGN_OR_RETURN(const auto seed, line.Integer(kSeedFlag));
  job.seed = seed.value_or(0);
  FERRITE_ASSIGN_OR_RETURN(const auto threads, line.Integer(kThreadsFlag));
  job.run.threads =
      std::min<int64_t>(threads.value_or(0), std::numeric_limits<int>::max());
  FERRITE_ASSIGN_OR_RETURN(job.graph, LoadGraph(line.graph_path()));
  FERRITE_ASSIGN_OR_RETURN(job.given, ReadInputs(line, job.graph));
  FERRITE_ASSIGN_OR_RETURN(job.run.sizes, ChooseSizes(line, job, console));
  job.compile.schedule.size_hints = job.run.sizes;
  return job;
}

absl::StatusOr<std::vector<Tensor>> Job::Inputs() const {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                           RandomInputs(graph, run.sizes, seed));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (given[i]) inputs[i] = *given[i];
  }
  return inputs;
}

std::string FormatSizes(const SizeBindings& sizes) {
  return Printable(absl::StrJoin(sizes, ", ", absl::PairFormatter("=")));
}

}  // namespace ferrite::cli
