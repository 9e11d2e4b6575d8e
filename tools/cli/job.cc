#include "ferrite/tools/cli/job.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ferrite/frontends/onnx/data_set.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/tuning_file.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/sizes.h"

namespace ferrite::cli {
namespace {

using Texts = std::vector<std::optional<std::string>>;

absl::StatusOr<std::optional<Device>> ReadDevice(const CommandLine& line) {
  if (!line.Has(kDeviceFlag)) return std::nullopt;
  const std::string name = *line.Text(kDeviceFlag);
  if (name == "cpu") return Device::kCpu;
  if (name == "cuda") return Device::kCuda;
  return BadValue(kDeviceFlag, "cpu or cuda", name);
}

absl::Status ReadSchedule(const CommandLine& line, ScheduleOptions& options) {
  for (const std::string& list : line.All(kUnfusedFlag)) {
    for (const auto name : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      options.unfused_operators.emplace(name);
    }
  }
  if (const std::optional<std::string> path = line.Text(kTuningFlag)) {
    FERRITE_ASSIGN_OR_RETURN(options.tuning, LoadTuning(*path));
  }
  return absl::OkStatus();
}

absl::StatusOr<SizeBindings> ReadSizes(const CommandLine& line,
                                       const Graph& graph) {
  std::vector<std::string> names = graph.sizes;
  for (const auto& [name, node] : FindDefinitions(graph)) names.push_back(name);
  FERRITE_ASSIGN_OR_RETURN(const Texts texts,
                           Assignments(line, kSizeFlag, names));
  SizeBindings sizes;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!texts[i]) continue;
    int64_t& value = sizes[names[i]];
    if (!absl::SimpleAtoi(*texts[i], &value) || value < 0) {
      return BadValue(kSizeFlag, "an integer of 0 or more", *texts[i]);
    }
  }
  return sizes;
}

// Binds the sizes that the given inputs imply, and returns expressions that are
// zero if those inputs have their declared shapes.
absl::StatusOr<std::vector<Expr>> MatchInputs(
    const Graph& graph, std::span<const std::optional<Tensor>> given,
    SizeBindings& sizes) {
  std::vector<Expr> zeros;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) continue;
    const TensorType& declared = graph.type(graph.inputs[i].value);
    const TensorType actual = given[i]->type();
    const SizeBindings before = sizes;
    bool fits = actual.dtype == declared.dtype &&
                actual.shape.size() == declared.shape.size();
    for (size_t axis = 0; fits && axis < actual.shape.size(); ++axis) {
      zeros.push_back(declared.shape[axis] - actual.shape[axis]);
      sizes = DeduceSizes(graph, zeros, std::move(sizes));
      fits = MayBeZero(zeros.back(), sizes);
    }
    if (!fits) {
      return absl::InvalidArgumentError(absl::StrCat(
          "input ", Quote(graph.inputs[i].name), " must be ",
          ToString(declared), before.empty() ? "" : " with ",
          FormatSizes(before), ", but its file holds ", ToString(actual)));
    }
  }
  return zeros;
}

absl::StatusOr<SizeBindings> ChooseSizes(SizeBindings known, const Job& job,
                                         Console console) {
  // A data size only gets a hint.
  std::erase_if(known, [&](const auto& size) {
    return std::ranges::count(job.graph.sizes, size.first) == 0;
  });
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> zeros,
                           MatchInputs(job.graph, job.given, known));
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

absl::StatusOr<Job> JobOfGraph(const std::string& path, const CommandLine& line,
                               Console console) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  Job job = {.compile = {.device = settings.device.value_or(Device::kCpu)},
             .run = {.threads = settings.threads},
             .seed = settings.seed};
  FERRITE_ASSIGN_OR_RETURN(job.graph, LoadAnyGraph(path, line));
  FERRITE_ASSIGN_OR_RETURN(job.given, ReadInputs(line, job.graph));
  SizeBindings& hints = job.compile.schedule.size_hints;
  FERRITE_ASSIGN_OR_RETURN(hints, ReadSizes(line, job.graph));
  FERRITE_ASSIGN_OR_RETURN(job.run.sizes, ChooseSizes(hints, job, console));
  hints.insert(job.run.sizes.begin(), job.run.sizes.end());
  FERRITE_RETURN_IF_ERROR(ReadSchedule(line, job.compile.schedule));
  return job;
}

// Reads a dump, and changes it as the flags say.
absl::StatusOr<Dump> AmendedDump(const std::string& path,
                                 const CommandLine& line) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  FERRITE_ASSIGN_OR_RETURN(Dump dump, LoadDump(path));
  dump.options.device = settings.device.value_or(dump.options.device);
  FERRITE_RETURN_IF_ERROR(ReadSchedule(line, dump.options.schedule));
  if (line.Has(kSizeFlag) || line.Has(kFixFlag) || line.Has(kConstantFlag)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path,
                     ": a dump has its own sizes; to use --size, --fix or "
                     "--constant, convert it to .firb"));
  }
  FERRITE_ASSIGN_OR_RETURN(auto given, ReadInputs(line, dump.graph));
  SizeBindings sizes = dump.sizes;
  FERRITE_RETURN_IF_ERROR(MatchInputs(dump.graph, given, sizes).status());
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) continue;
    dump.inputs[i] = *std::move(given[i]);
    dump.outputs.reset();
    dump.fault.clear();
  }
  return dump;
}

// The call that a data set of an ONNX test case records.
absl::StatusOr<Dump> DumpOfDataSet(const std::string& folder,
                                   const CommandLine& line) {
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  if (line.Has(kSizeFlag) || line.Has(kInputFlag)) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder, ": a test case has its own sizes and inputs"));
  }
  FERRITE_ASSIGN_OR_RETURN(onnx::DataSet data, onnx::LoadDataSet(folder));
  Dump dump = {.graph = std::move(data.graph),
               .options = {.device = settings.device.value_or(Device::kCpu)},
               .inputs = std::move(data.inputs),
               .outputs = std::move(data.outputs)};
  const std::vector<std::optional<Tensor>> given(dump.inputs.begin(),
                                                 dump.inputs.end());
  FERRITE_RETURN_IF_ERROR(MatchInputs(dump.graph, given, dump.sizes).status());
  dump.options.schedule.size_hints = dump.sizes;
  return dump;
}

}  // namespace

absl::StatusOr<Settings> Settings::Read(const CommandLine& line) {
  Settings settings;
  FERRITE_ASSIGN_OR_RETURN(settings.device, ReadDevice(line));
  FERRITE_ASSIGN_OR_RETURN(const auto seed, line.Integer(kSeedFlag));
  settings.seed = seed.value_or(0);
  FERRITE_ASSIGN_OR_RETURN(const auto threads, line.SmallInteger(kThreadsFlag));
  settings.threads = threads.value_or(0);
  FERRITE_ASSIGN_OR_RETURN(settings.tolerance.relative, line.Real(kRtolFlag));
  FERRITE_ASSIGN_OR_RETURN(settings.tolerance.absolute, line.Real(kAtolFlag));
  return settings;
}

absl::StatusOr<Job> Job::Load(const CommandLine& line, Console console) {
  const std::string& path = line.graph_path();
  if (!IsDumpPath(path)) return JobOfGraph(path, line, console);
  FERRITE_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(line));
  FERRITE_ASSIGN_OR_RETURN(Dump dump, AmendedDump(path, line));
  Job job = {.compile = OptionsForReplay(dump),
             .run = {.sizes = dump.sizes,
                     .threads = settings.threads,
                     .misalignment = dump.misaligned ? 1 : 0}};
  job.graph = std::move(dump.graph);
  for (Tensor& input : dump.inputs) job.given.emplace_back(std::move(input));
  return job;
}

absl::StatusOr<std::vector<Tensor>> Job::Inputs(int64_t period) const {
  std::vector<Tensor> inputs;
  if (std::ranges::all_of(given, &std::optional<Tensor>::has_value)) {
    for (const std::optional<Tensor>& input : given) inputs.push_back(*input);
    return inputs;
  }
  FERRITE_ASSIGN_OR_RETURN(inputs,
                           RandomInputs(graph, run.sizes, seed, period));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (given[i]) inputs[i] = *given[i];
  }
  return inputs;
}

absl::StatusOr<Dump> LoadCall(const std::string& path, const CommandLine& line,
                              Console console) {
  if (IsDumpPath(path)) return AmendedDump(path, line);
  if (IsDataSet(path)) return DumpOfDataSet(path, line);
  FERRITE_ASSIGN_OR_RETURN(Job job, JobOfGraph(path, line, console));
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> inputs, job.Inputs());
  return Dump{.graph = std::move(job.graph),
              .options = job.compile,
              .sizes = job.run.sizes,
              .inputs = std::move(inputs)};
}

bool IsDataSet(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error);
}

void Warn(const Plan& plan, Console console) {
  for (const std::string& warning : plan.warnings) {
    console.err << "ferrite: warning: " << warning << "\n";
  }
}

std::string FormatSizes(const SizeBindings& sizes) {
  return Printable(absl::StrJoin(sizes, ", ", absl::PairFormatter("=")));
}

}  // namespace ferrite::cli
