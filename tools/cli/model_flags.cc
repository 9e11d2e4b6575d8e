#include "ferrite/tools/cli/model_flags.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ferrite/frontends/model_file.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/npy.h"
#include "ferrite/tools/text.h"

namespace ferrite::cli {
namespace {

using Texts = std::vector<std::optional<std::string>>;
using InputTypes = std::map<std::string, DType>;

absl::StatusOr<std::map<std::string, Tensor>> ReadTensors(
    const CommandLine& line, const Flag& flag, const InputTypes& inputs) {
  std::vector<std::string> names;
  for (const auto& [name, dtype] : inputs) names.push_back(name);
  FERRITE_ASSIGN_OR_RETURN(const Texts paths, Assignments(line, flag, names));
  std::map<std::string, Tensor> tensors;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i]) continue;
    FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                             LoadNpy(*paths[i], inputs.at(names[i])));
    tensors.emplace(names[i], std::move(tensor));
  }
  return tensors;
}

InputTypes InputsOf(const Graph& graph) {
  InputTypes inputs;
  for (const GraphInput& input : graph.inputs)
    inputs[input.name] = graph.type(input.value).dtype;
  return inputs;
}

// The values of `flag`, each a name and then a list of numbers.
absl::StatusOr<std::map<std::string, std::vector<int64_t>>> ReadNumbers(
    const CommandLine& line, const Flag& flag) {
  std::map<std::string, std::vector<int64_t>> lists;
  for (const std::string& word : line.All(flag)) {
    const size_t equals = word.rfind('=');
    if (equals == std::string::npos) return BadValue(flag, flag.value, word);
    std::vector<int64_t>& list = lists[word.substr(0, equals)] = {};
    for (const std::string_view number :
         absl::StrSplit(std::string_view(word).substr(equals + 1), ',',
                        absl::SkipEmpty())) {
      if (!absl::SimpleAtoi(number, &list.emplace_back()) || list.back() < 0)
        return BadValue(flag, flag.value, word);
    }
  }
  return lists;
}

// `list_inputs` is called only if a flag names one.
absl::StatusOr<ModelOptions> ReadOptions(
    const CommandLine& line, bool takes_examples,
    absl::FunctionRef<absl::StatusOr<InputTypes>()> list_inputs) {
  ModelOptions options;
  FERRITE_ASSIGN_OR_RETURN(const auto fixed, ReadNumbers(line, kFixFlag));
  for (const auto& [name, values] : fixed) {
    if (values.size() != 1) return BadValue(kFixFlag, kFixFlag.value, name);
    options.fixed_sizes[name] = values[0];
  }
  FERRITE_ASSIGN_OR_RETURN(options.examples, ReadNumbers(line, kExampleFlag));
  if (!line.Has(kConstantFlag) && !(takes_examples && line.Has(kInputFlag)))
    return options;
  FERRITE_ASSIGN_OR_RETURN(const InputTypes inputs, list_inputs());
  FERRITE_ASSIGN_OR_RETURN(auto constants,
                           ReadTensors(line, kConstantFlag, inputs));
  for (auto& [name, value] : constants)
    options.fixed_inputs[name] =
        std::make_shared<const Tensor>(std::move(value));
  if (!takes_examples) return options;
  FERRITE_ASSIGN_OR_RETURN(const auto given,
                           ReadTensors(line, kInputFlag, inputs));
  for (const auto& [name, value] : given)
    options.examples[name] = value.shape();
  return options;
}

}  // namespace

// Names and values may both hold '=', so the longest name that fits is taken.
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

absl::StatusOr<Graph> LoadAnyGraph(const std::string& path,
                                   const CommandLine& line) {
  if (IsModelPath(path)) {
    FERRITE_ASSIGN_OR_RETURN(
        const ModelOptions options,
        ReadOptions(line, IsOnnxPath(path), [&] { return ListInputs(path); }));
    return LoadModel(path, options);
  }
  if (!IsDumpPath(path))
    return absl::InvalidArgumentError(absl::StrCat(
        path, ": the name must end in .fir, .firb, .onnx or .fird"));
  FERRITE_ASSIGN_OR_RETURN(Dump dump, LoadDump(path));
  FERRITE_ASSIGN_OR_RETURN(const ModelOptions options,
                           ReadOptions(line, /*takes_examples=*/false,
                                       [&] { return InputsOf(dump.graph); }));
  return Specialize(std::move(dump.graph), options);
}

absl::StatusOr<std::vector<std::optional<Tensor>>> ReadInputs(
    const CommandLine& line, const Graph& graph) {
  FERRITE_ASSIGN_OR_RETURN(auto tensors,
                           ReadTensors(line, kInputFlag, InputsOf(graph)));
  std::vector<std::optional<Tensor>> given;
  for (const GraphInput& input : graph.inputs) {
    auto found = tensors.extract(input.name);
    given.push_back(found ? std::optional(std::move(found.mapped()))
                          : std::nullopt);
  }
  return given;
}

}  // namespace ferrite::cli
