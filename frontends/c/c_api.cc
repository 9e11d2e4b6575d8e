#include "ferrite/runtime/c_api.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "ferrite/frontends/c/model_options.h"
#include "ferrite/frontends/model_file.h"
#include "ferrite/frontends/model_options.h"
#include "ferrite/frontends/onnx/import.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/graph_file.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/passes/bind_inputs.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/thread_count.h"
#include "ferrite/runtime/core/thread_pool.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/jit/executable.h"
#include "ferrite/runtime/status.h"
#include "ferrite/runtime/tuner.h"
#include "ferrite/runtime/tuning_file.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

struct FerriteProgram {
  ferrite::Program program;
  std::string summary;
  std::vector<FerriteTensorInfo> tensors;  // the inputs, then the outputs
  std::vector<int32_t> overwritten_inputs;
  std::vector<int32_t> depends_on_data;
  std::deque<ferrite::Tensor> initial_tensors;  // which no file can change
  std::vector<const void*> initial_values;
  ferrite::ModelReader onnx_model;  // null for any other
  FerriteProgramInfo info = {.device = {kDLCPU, 0}};
};

struct FerriteContext {
  ferrite::Program program;
  std::unique_ptr<ferrite::core::Context> core;
};

namespace ferrite {
namespace {

FerriteStatus NullArgument(FerriteError* error) {
  return core::Failure(FERRITE_INVALID_ARGUMENT, error)
         << "a required argument is null";
}

absl::Status SetDevice(DLDevice device, CompileOptions& options) {
  if (device.device_type != kDLCPU && device.device_type != kDLCUDA) {
    return absl::InvalidArgumentError(
        absl::StrCat("the device must be kDLCPU or kDLCUDA, not DLPack type ",
                     static_cast<int>(device.device_type)));
  }
  options.device = device.device_type == kDLCPU ? Device::kCpu : Device::kCuda;
  options.device_index = device.device_id;
  return absl::OkStatus();
}

// A struct from any header up to this one, with zeros for what it lacks.
// Another keeps its `struct_size`, and is refused for that.
template <typename Struct>
Struct Complete(const Struct* given) {
  static_assert(FERRITE_API_VERSION == 4, "accept each earlier size");
  if (given->struct_size == sizeof(Struct)) return *given;
  Struct whole;
  std::memset(&whole, 0, sizeof whole);
  whole.struct_size = given->struct_size;
  bool is_earlier = whole.struct_size == offsetof(Struct, interrupt);
  if constexpr (std::is_same_v<Struct, FerriteCompileOptions>)
    is_earlier |= whole.struct_size == offsetof(Struct, fixed_sizes);
  if (is_earlier) {
    std::memcpy(&whole, given, given->struct_size);
    whole.struct_size = sizeof whole;
  }
  return whole;
}

absl::StatusOr<CompileOptions> Translate(const FerriteCompileOptions& given) {
  CompileOptions options;
  if (given.struct_size != sizeof(FerriteCompileOptions)) {
    return absl::InvalidArgumentError(
        "the options do not start from FERRITE_COMPILE_OPTIONS_INIT, or their "
        "header is newer than this library");
  }
  FERRITE_RETURN_IF_ERROR(SetDevice(given.device, options));
  for (int i = 0; i < given.size_hint_count; ++i) {
    if (given.size_hints == nullptr || given.size_hints[i].name == nullptr) {
      return absl::InvalidArgumentError("a size hint, or its name, is null");
    }
    const auto& [name, value] = given.size_hints[i];
    options.schedule.size_hints[name] = value;
  }
  if (given.cache_dir != nullptr) options.cache_dir = given.cache_dir;
  if (given.dump_dir != nullptr) options.dump_dir = given.dump_dir;
  if (given.unfused != nullptr) {
    options.schedule.unfused_operators =
        absl::StrSplit(given.unfused, absl::ByAnyChar(", "), absl::SkipEmpty());
  }
  if (given.isa != nullptr) {
    options.isa = cpu::IsaFromName(given.isa);
    if (!options.isa) {
      return absl::InvalidArgumentError(
          absl::StrCat("unknown instruction set \"", given.isa, "\""));
    }
  }
  if (given.tier != nullptr) {
    FERRITE_ASSIGN_OR_RETURN(options.tier, ParseTier(given.tier, "the tier"));
  }
  if (given.interrupt != nullptr) {
    options.interrupt = {[interrupt = *given.interrupt] {
      return interrupt.is_requested(interrupt.state) != 0;
    }};
  }
  return options;
}

FerriteProgram* Describe(const Program& program, std::string_view warnings) {
  const core::Program& core = program.executable().program->get();
  auto* result = new FerriteProgram{
      program, absl::StrCat(Summarize(program.plan()), warnings)};
  for (std::span<const core::Parameter> list : {core.inputs, core.outputs}) {
    for (const core::Parameter& tensor : list) {
      result->tensors.push_back(
          {tensor.name, tensor.type, tensor.dtype, tensor.rank});
    }
  }
  for (const core::Parameter& output : core.outputs) {
    result->overwritten_inputs.push_back(output.overwrites);
    result->depends_on_data.push_back(output.region >= 0 ? 1 : 0);
  }
  for (const GraphInput& input : program.plan().graph->inputs) {
    result->initial_values.push_back(
        input.initial ? result->initial_tensors.emplace_back(*input.initial)
                            .mutable_bytes()
                            .data()
                      : nullptr);
  }
  result->info = {
      .name = program.plan().name.c_str(),
      .device = core.device,
      .inputs = result->tensors.data(),
      .outputs = result->tensors.data() + core.inputs.size(),
      .size_names = core.size_names.data(),
      .input_count = static_cast<int32_t>(core.inputs.size()),
      .output_count = static_cast<int32_t>(core.outputs.size()),
      .size_count = static_cast<int32_t>(core.size_names.size()),
      .step_count = CountSteps(program.plan(), program.plan().size_hints),
      .summary = result->summary.c_str(),
      .overwritten_inputs = result->overwritten_inputs.data(),
      .initial_values = result->initial_values.data(),
      .depends_on_data = result->depends_on_data.data()};
  return result;
}

// Returns lines of warnings for the summary.
absl::StatusOr<std::string> ApplyTuning(const Graph& graph,
                                        const FerriteCompileOptions& given,
                                        CompileOptions& options) {
  const bool tunes = given.tune_seconds > 0;
  Tuning& tuning = options.schedule.tuning;
  if (given.tuning_file != nullptr) {
    FERRITE_ASSIGN_OR_RETURN(
        tuning, (tunes ? LoadTuningIfAny : LoadTuning)(given.tuning_file));
  }
  if (!tunes) return "";
  const absl::StatusOr<Tuned> tuned =
      Tune(graph, std::nullopt, options,
           {.budget = absl::Seconds(given.tune_seconds),
            .report = ReportOnTerminal()});
  // The program may be sound, and only the random inputs wrong for it.
  if (absl::IsOutOfRange(tuned.status()))
    return absl::StrCat("warning: not tuned, because on random inputs ",
                        tuned.status().message(), "\n");
  FERRITE_RETURN_IF_ERROR(tuned.status());
  tuning = tuned->tuning;
  if (given.tuning_file != nullptr)
    FERRITE_RETURN_IF_ERROR(AddToTuningFile(tuning, given.tuning_file));
  return "";
}

absl::Status Save(std::string_view text,
                  std::span<const FerriteConstant> constants,
                  std::string_view path) {
  FERRITE_ASSIGN_OR_RETURN(Graph graph, ParseGraph(text));
  std::vector<std::shared_ptr<const Tensor>> values(graph.inputs.size());
  for (const auto& [name, data, bytes] : constants) {
    if (name == nullptr || (data == nullptr && bytes > 0))
      return Invalid("a constant's name or data is null");
    const auto input = std::ranges::find(graph.inputs, name, &GraphInput::name);
    if (input == graph.inputs.end())
      return Invalid("the graph has no input '", name, "'");
    const TensorType& type = graph.type(input->value);
    std::vector<int64_t> shape;
    for (const Expr& extent : type.shape)
      shape.push_back(extent.AsConstant().value_or(-1));
    absl::StatusOr<Tensor> tensor = Tensor::Borrow(
        type.dtype, std::move(shape), {static_cast<const char*>(data), bytes});
    if (!tensor.ok()) {
      return Invalid("input '", name, "' is ", ToString(type),
                     ", which cannot be a constant of ", bytes, " bytes");
    }
    values[input - graph.inputs.begin()] =
        std::make_shared<const Tensor>(*std::move(tensor));
  }
  FERRITE_ASSIGN_OR_RETURN(graph, BindInputs(std::move(graph), values));
  return SaveGraph(graph, path);
}

absl::Status CompileInto(
    absl::FunctionRef<absl::StatusOr<Graph>(const ModelOptions&)> read,
    const FerriteCompileOptions* given, FerriteProgram** result) {
  *result = nullptr;
  FerriteCompileOptions whole = FERRITE_COMPILE_OPTIONS_INIT;
  if (given != nullptr) whole = Complete(given);
  FERRITE_ASSIGN_OR_RETURN(CompileOptions options, Translate(whole));
  FERRITE_ASSIGN_OR_RETURN(const ModelOptions model, ReadModelOptions(whole));
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, read(model));
  FERRITE_ASSIGN_OR_RETURN(const std::string warnings,
                           ApplyTuning(graph, whole, options));
  FERRITE_ASSIGN_OR_RETURN(const Program program, Compile(graph, options));
  *result = Describe(program, warnings);
  return absl::OkStatus();
}

absl::Status CompileOnnx(const absl::StatusOr<ModelReader>& model,
                         const FerriteCompileOptions* given,
                         FerriteProgram** result) {
  *result = nullptr;
  FERRITE_RETURN_IF_ERROR(model.status());
  FERRITE_RETURN_IF_ERROR(CompileInto(*model, given, result));
  (*result)->onnx_model = *model;
  return absl::OkStatus();
}

}  // namespace
}  // namespace ferrite

using ferrite::Complete;
using ferrite::NullArgument;
using ferrite::ToCStatus;

int32_t ferrite_api_version() { return FERRITE_API_VERSION; }

FerriteStatus ferrite_compile_text(const char* text, size_t length,
                                   const FerriteCompileOptions* options,
                                   FerriteProgram** program,
                                   FerriteError* error) {
  if (text == nullptr || program == nullptr) return NullArgument(error);
  const auto parse = [&](const ferrite::ModelOptions& model)
      -> absl::StatusOr<ferrite::Graph> {
    FERRITE_ASSIGN_OR_RETURN(
        ferrite::Graph graph,
        ferrite::ParseGraph(std::string_view(text, length)));
    return ferrite::Specialize(std::move(graph), model);
  };
  return ToCStatus(ferrite::CompileInto(parse, options, program), error);
}

FerriteStatus ferrite_compile_file(const char* path,
                                   const FerriteCompileOptions* options,
                                   FerriteProgram** program,
                                   FerriteError* error) {
  if (path == nullptr || program == nullptr) return NullArgument(error);
  if (ferrite::IsOnnxPath(path))
    return ToCStatus(
        ferrite::CompileOnnx(ferrite::OpenOnnx(path), options, program), error);
  const auto load = [&](const ferrite::ModelOptions& model) {
    return ferrite::LoadModel(path, model);
  };
  return ToCStatus(ferrite::CompileInto(load, options, program), error);
}

FerriteStatus ferrite_compile_again(const FerriteProgram* program,
                                    const FerriteCompileOptions* options,
                                    FerriteProgram** other,
                                    FerriteError* error) {
  if (program == nullptr || other == nullptr) return NullArgument(error);
  absl::StatusOr<ferrite::ModelReader> model = program->onnx_model;
  if (!*model)
    model = ferrite::Invalid("the program did not come from an ONNX model");
  return ToCStatus(ferrite::CompileOnnx(model, options, other), error);
}

FerriteStatus ferrite_save_graph(const char* text, size_t length,
                                 const FerriteConstant* constants,
                                 int32_t constant_count, const char* path,
                                 FerriteError* error) {
  const size_t count = std::max(constant_count, 0);
  if (text == nullptr || path == nullptr || (count > 0 && constants == nullptr))
    return NullArgument(error);
  return ToCStatus(ferrite::Save({text, length}, {constants, count}, path),
                   error);
}

void ferrite_program_destroy(FerriteProgram* program) { delete program; }

const FerriteProgramInfo* ferrite_program_info(const FerriteProgram* program) {
  return program != nullptr ? &program->info : nullptr;
}

FerriteStatus ferrite_context_create(const FerriteProgram* program,
                                     FerriteContext** context,
                                     FerriteError* error) {
  if (program == nullptr || context == nullptr) return NullArgument(error);
  auto core = program->program.executable().NewContext();
  *context = core.ok() ? new FerriteContext{program->program, std::move(*core)}
                       : nullptr;
  return ToCStatus(core.status(), error);
}

void ferrite_context_destroy(FerriteContext* context) { delete context; }

FerriteStatus ferrite_resolve(FerriteContext* context, const FerriteCall* call,
                              FerriteLayout* layout, FerriteError* error) {
  if (context == nullptr || call == nullptr || layout == nullptr) {
    return NullArgument(error);
  }
  return context->core->Resolve(Complete(call), layout, error);
}

FerriteStatus ferrite_resolve_sizes(FerriteContext* context,
                                    const int64_t* sizes, FerriteLayout* layout,
                                    FerriteError* error) {
  if (context == nullptr || layout == nullptr ||
      (sizes == nullptr && !context->program.plan().sizes.empty()))
    return NullArgument(error);
  return context->core->ResolveSizes(sizes, layout, error);
}

FerriteStatus ferrite_run(FerriteContext* context, const FerriteCall* call,
                          FerriteError* error) {
  if (context == nullptr || call == nullptr) return NullArgument(error);
  return context->core->Run(Complete(call), error);
}

FerriteStatus ferrite_results(FerriteContext* context, FerriteLayout* layout,
                              FerriteError* error) {
  if (context == nullptr || layout == nullptr) return NullArgument(error);
  return context->core->Results(layout, error);
}

FerriteStatus ferrite_copy_result(FerriteContext* context, int32_t output,
                                  void* to, void* stream, FerriteError* error) {
  if (context == nullptr || to == nullptr) return NullArgument(error);
  return context->core->CopyResult(output, to, stream, error);
}

FerriteStatus ferrite_synchronize(FerriteContext* context, void* stream,
                                  FerriteError* error) {
  if (context == nullptr) return NullArgument(error);
  return context->core->Synchronize(stream, error);
}

FerriteStatus ferrite_default_threads(int32_t* threads, FerriteError* error) {
  if (threads == nullptr) return NullArgument(error);
  return ferrite::core::DefaultThreads(threads, error);
}

FerriteThreadPool* ferrite_thread_pool_create() {
  return new ferrite::core::ThreadPool();
}

void ferrite_thread_pool_destroy(FerriteThreadPool* pool) {
  delete static_cast<ferrite::core::ThreadPool*>(pool);
}
