#include "ferrite/tools/compile/interface_writer.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/requirement_text.h"
#include "ferrite/ir/shape.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/tools/compile/program_writer.h"
#include "ferrite/tools/compile/system_headers.h"

namespace ferrite::aot {
namespace {

using absl::StrAppend;
using absl::StrCat;

constexpr std::string_view kHeader = R"(
#ifndef FERRITE_GENERATED_{id}
#define FERRITE_GENERATED_{id}

#include <cstdint>

#include "ferrite/runtime/aot/description.h"
#include "ferrite/runtime/aot/library.h"
{open}
// The graph {graph}, on {device}.
//
// An object serves one thread at a time; give each thread a copy. Copies share
// the kernels and constants. library.h describes the other members.
//
// Variants: {variants}.
{notes}class [[gnu::visibility("default")]] {class} : public ::ferrite::aot::Library {
 public:
  struct Inputs {
{inputs}  };

  // None may overlap another tensor.
  struct Outputs {
{outputs}  };

  static const ::ferrite::aot::Description kDescription;

  // If loading fails, status() and every call say why.
  explicit {class}(const ::ferrite::aot::LoadOptions& options = {});

  // Sets the shapes and strides of `outputs`, and finds how much workspace the
  // call would use. It looks at no tensor's `data`.
  ::ferrite::aot::Status Resolve(const Inputs& inputs, Outputs* outputs,{held}
                                 ::std::int64_t* workspace_bytes = nullptr);

  // {run}
  // It allocates only if it needs more workspace or threads than any call
  // before. It never does if `resources` lends both, and asks for no more
  // threads than there are CPUs.
  ::ferrite::aot::Status Run(const Inputs& inputs, const Outputs& outputs,{changed}
                             const ::ferrite::aot::Resources& resources = {});

{results}{state}  using Library::Resolve;
  using Library::Run;
};
{close}
#endif  // FERRITE_GENERATED_{id}
)";

constexpr std::string_view kSource = R"(// {banner}

#include "{header}"

#include <array>

{loader}
namespace ferrite::aot::{id} {

{tables}
}  // namespace ferrite::aot::{id}
{open}
constinit const ::ferrite::aot::Description {class}::kDescription = {
    {dl_device},
    ::ferrite::aot::{id}::kSummaries,
    ::ferrite::aot::{id}::kTunedSizes,
    [](const ::ferrite::aot::LoadOptions& options) -> ::ferrite::aot::Library {
      return {class}(options);
    }};

{class}::{class}(const ::ferrite::aot::LoadOptions& options)
    : Library(::ferrite::aot::{id}::Load(options)) {}

::ferrite::aot::Status {class}::Resolve([[maybe_unused]] const Inputs& inputs,
    [[maybe_unused]] Outputs* outputs,{held} ::std::int64_t* workspace_bytes) {
{inputs}  ::FerriteCall call = MakeCall(read, sizes);
{add_state}  ::FerriteLayout layout;
  const auto result = Resolve(call, &layout);
  if (!result.ok()) return result;
{layouts}  if (workspace_bytes != nullptr) *workspace_bytes = layout.workspace_bytes;
  return result;
}

::ferrite::aot::Status {class}::Run([[maybe_unused]] const Inputs& inputs,
    [[maybe_unused]] const Outputs& outputs,{changed}
    const ::ferrite::aot::Resources& resources) {
{inputs}{outputs}  ::FerriteCall call = MakeCall(read, sizes, written, resources);
{add_state}  return Run(call);
}
{get_results}{make_state}{close})";

// What the class has if the shape of an output depends on data.
constexpr std::string_view kResultMembers =
    R"(  // The outputs whose shapes depend on the data. They lie in this object's memory,
  // until its next Resolve or Run.
  struct Results {
$0  };

  // For the last Run, which must have succeeded.
  ::ferrite::aot::Status GetResults(Results* results);
  using Library::GetResults;

)";

constexpr std::string_view kGetResults = R"(
::ferrite::aot::Status $0::GetResults(Results* results) {
  ::FerriteLayout layout;
  const auto status = GetResults(&layout);
  if (!status.ok()) return status;
$1  return status;
}
)";

// What the class has if its graph has state.
constexpr std::string_view kStateMembers =
    R"(  // The sizes that the state's shapes have.
  struct StateSizes {
$0  };

  // Allocates the $1 tensors of the state, with their initial values.
  ::ferrite::aot::State MakeState(const StateSizes& sizes) const;
  ::ferrite::aot::State MakeState() const;

)";

constexpr std::string_view kMakeState = R"(
::ferrite::aot::State $0::MakeState([[maybe_unused]] const StateSizes& sizes) const {
  const ::std::array<::std::int64_t, $1> all = {$2};
  return Library::MakeState(all);
}

::ferrite::aot::State $0::MakeState() const { return MakeState(StateSizes()); }
)";

// A member of Inputs or Outputs.
struct Field {
  std::string identifier;
  std::string name;  // in the graph
  TensorType type;
  std::vector<Expr> strides;
  int position = 0;      // among the graph's outputs
  bool is_held = false;  // by the library, as its shape depends on data
};

struct Fields {
  explicit Fields(const Graph& graph) {
    Scope read, written;
    std::vector<bool> is_state(graph.inputs.size());
    for (int i = 0; i < std::ssize(graph.outputs); ++i) {
      const GraphOutput& output = graph.outputs[i];
      const TensorType& type = graph.type(output.value);
      if (output.overwrites) {
        is_state[*output.overwrites] = true;
        state.push_back(type);
      } else {
        outputs.push_back({written.Declare(output.name), output.name, type,
                           DenseStrides(type.shape, output.order), i,
                           DependsOnData(type, graph)});
      }
    }
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const GraphInput& input = graph.inputs[i];
      if (is_state[i]) continue;
      inputs.push_back({read.Declare(input.name), input.name,
                        graph.type(input.value), input.strides});
    }
    for (const std::string& size : graph.sizes) {
      sizes.push_back({read.Declare(size), size});
    }
  }

  std::vector<Field> Outputs(bool are_held) const {
    std::vector<Field> some = outputs;
    std::erase_if(
        some, [&](const Field& field) { return field.is_held != are_held; });
    return some;
  }

  bool ShapesState(const Field& size) const {
    bool found = false;
    for (const TensorType& type : state) {
      for (const Expr& extent : type.shape)
        extent.ForEachLeaf(
            [&](const Atom& leaf) { found |= leaf.name == size.name; });
    }
    return found;
  }

  std::vector<TensorType> state;  // which has no fields
  std::vector<Field> inputs;
  std::vector<Field> sizes;
  std::vector<Field> outputs;
};

std::string ElementType(DType type) {
  switch (type) {
    case DType::kBool:
      return "bool";
    case DType::kF16:
      return "::ferrite::aot::Float16";
    case DType::kBF16:
      return "::ferrite::aot::BFloat16";
    case DType::kF8E4M3FN:
      return "::ferrite::aot::Float8E4M3FN";
    case DType::kF8E5M2:
      return "::ferrite::aot::Float8E5M2";
    case DType::kF8E4M3FNUZ:
      return "::ferrite::aot::Float8E4M3FNUZ";
    case DType::kF8E5M2FNUZ:
      return "::ferrite::aot::Float8E5M2FNUZ";
    case DType::kC32:
      return "::ferrite::aot::Complex32";
    case DType::kC64:
      return "::std::complex<float>";
    case DType::kC128:
      return "::std::complex<double>";
    case DType::kF32:
      return "float";
    case DType::kF64:
      return "double";
    default:
      return StrCat("::std::", IsUnsignedInteger(type) ? "u" : "", "int",
                    8 * ByteSize(type), "_t");
  }
}

std::string DeclareTensors(std::span<const Field> fields,
                           std::string_view qualifier) {
  std::string text;
  for (const Field& field : fields) {
    StrAppend(&text, "    // ");
    if (field.identifier != field.name) {
      StrAppend(&text, Literal(field.name), ": ");
    }
    StrAppend(&text, Escape(ToString(field.type)));
    if (field.strides != DenseStrides(field.type.shape)) {
      StrAppend(&text, ", with strides ", Escape(ToString(field.strides)));
    }
    StrAppend(&text, "\n    ::ferrite::aot::View<", qualifier,
              ElementType(field.type.dtype), ", ", field.type.shape.size(),
              "> ", field.identifier, " = {};\n");
  }
  return text;
}

std::string DeclareSizes(std::span<const Field> fields) {
  if (fields.empty()) return "";
  std::string text =
      "\n    // Set a size only if the shapes and strides above do not give "
      "it.\n";
  for (const Field& field : fields) {
    StrAppend(
        &text, "    ::std::int64_t ", field.identifier,
        " = FERRITE_INFER_SIZE;",
        field.identifier == field.name ? "" : "  // " + Literal(field.name),
        "\n");
  }
  return text;
}

std::string Notes(const Graph& graph, const SizeBindings& hints) {
  std::string text;
  if (!hints.empty()) {
    StrAppend(&text, "// Tuned for ",
              Escape(absl::StrJoin(hints, ", ", absl::PairFormatter(" = "))),
              ", and right for other sizes too.\n");
  }
  for (const Node& node : graph.nodes) {
    if (node.primitive != Primitive::kCall) continue;
    StrAppend(&text, "// Calls ", Literal(node.Get<std::string>("function")),
              ", which Resources::functions must supply.\n");
  }
  for (const Requirement& requirement : EarlyRequirements(graph)) {
    StrAppend(&text, "// ", Escape(DescribeCondition(requirement)), ".\n");
  }
  return text;
}

// Defines the array `name` of a DLTensor for each field of `parameter`.
std::string DescribeTensors(std::string_view name, std::string_view parameter,
                            std::span<const Field> fields) {
  std::string text = StrCat("  const ::std::array<::DLTensor, ", fields.size(),
                            "> ", name, " = {\n");
  for (const Field& field : fields) {
    if (field.is_held) {
      text += "      ::DLTensor{},\n";
      continue;
    }
    StrAppend(&text, "      Describe(", parameter, ".", field.identifier, ", ",
              Spell(jit::ToDLPack(field.type.dtype)), "),\n");
  }
  return text + "  };\n";
}

std::string GatherSizes(std::span<const Field> fields) {
  std::string text = StrCat("  const ::std::array<::std::int64_t, ",
                            fields.size(), "> sizes = {\n");
  for (const Field& field : fields) {
    StrAppend(&text, "      inputs.", field.identifier, ",\n");
  }
  return text + "  };\n";
}

std::string CopyLayouts(std::span<const Field> fields) {
  std::string text;
  for (const Field& field : fields) {
    StrAppend(&text, "  CopyLayout(layout.outputs[", field.position,
              "], outputs->", field.identifier, ");\n");
  }
  return text;
}

// Defines the arrays that a Description points to.
std::string Tables(const Graph& graph, const SizeBindings& tuned,
                   const Variants& variants) {
  std::string text = "constexpr Description::Variant kSummaries[] = {\n";
  for (const auto& [name, kernels] : variants.summaries) {
    StrAppend(&text, "    {", Literal(name), ", ", kernels, "},\n");
  }
  StrAppend(&text, "};\nconstexpr ::std::array<::std::int64_t, ",
            graph.sizes.size(), "> kTunedSizes = {\n");
  for (const std::string& size : graph.sizes) {
    StrAppend(&text, "    ", tuned.at(size), ",\n");
  }
  return text + "};\n";
}

std::string Names(const Variants& variants) {
  return absl::StrJoin(variants.summaries, ", ",
                       [](std::string* text, const Variants::Summary& variant) {
                         *text += variant.name;
                       });
}

using Replacements = std::vector<std::pair<std::string_view, std::string>>;

// The parts of the forms that only a graph with state has.
Replacements StateParts(const Fields& fields, const LibraryOptions& options) {
  std::string members;
  std::vector<std::string> values;
  for (const Field& size : fields.sizes) {
    values.push_back(StrCat(options.schedule.size_hints.at(size.name)));
    if (!fields.ShapesState(size)) continue;
    StrAppend(&members, "    ::std::int64_t ", size.identifier, " = ",
              values.back(), ";\n");
    values.back() = "sizes." + size.identifier;
  }
  Replacements parts = {
      {"{state}",
       absl::Substitute(kStateMembers, members, fields.state.size())},
      {"{held}", " const ::ferrite::aot::State& state,"},
      {"{changed}", " ::ferrite::aot::State& state,"},
      {"{add_state}",
       "  if (const auto added = AddState(state, &call); !added.ok()) return "
       "added;\n"},
      {"{make_state}",
       absl::Substitute(kMakeState, options.names.class_name, values.size(),
                        absl::StrJoin(values, ", "))}};
  if (fields.state.empty()) {
    for (auto& [key, text] : parts) text.clear();
  }
  return parts;
}

// Likewise, for outputs whose shapes depend on data.
Replacements ResultParts(std::span<const Field> held,
                         const LibraryNames& names) {
  std::string copies;
  for (const Field& field : held)
    StrAppend(&copies, "  CopyView(layout.outputs[", field.position,
              "], results->", field.identifier, ");\n");
  return {
      {"{results}",
       held.empty()
           ? ""
           : absl::Substitute(kResultMembers, DeclareTensors(held, "const "))},
      {"{get_results}",
       held.empty() ? ""
                    : absl::Substitute(kGetResults, names.class_name, copies)}};
}

// What is put in is never searched again, so a user's text may hold anything.
std::string Fill(std::string_view form, const Fields& fields,
                 const LibraryOptions& options, Replacements replacements) {
  const LibraryNames& names = options.names;
  std::ranges::move(StateParts(fields, options),
                    std::back_inserter(replacements));
  std::ranges::move(ResultParts(fields.Outputs(/*are_held=*/true), names),
                    std::back_inserter(replacements));
  const auto in_namespace = [&](std::string_view before,
                                std::string_view after) {
    return names.name_space.empty()
               ? ""
               : StrCat("\n", before, names.name_space, after, "\n");
  };
  replacements.insert(replacements.end(),
                      {{"{banner}", std::string(kBanner)},
                       {"{id}", names.id},
                       {"{class}", names.class_name},
                       {"{open}", in_namespace("namespace ", " {")},
                       {"{close}", in_namespace("}  // namespace ", "")}});
  return absl::StrReplaceAll(form, replacements);
}

}  // namespace

std::string InterfaceHeader(const Graph& graph, const LibraryOptions& options,
                            const Variants& variants) {
  const Fields fields(graph);
  const bool is_cpu = options.device == Device::kCpu;
  const std::string declarations = Fill(
      kHeader, fields, options,
      {{"{graph}", Literal(graph.name)},
       {"{device}", is_cpu ? "the CPU" : "a CUDA GPU, which holds all tensors"},
       {"{variants}", Names(variants)},
       {"{notes}", Notes(graph, options.schedule.size_hints)},
       {"{inputs}",
        DeclareTensors(fields.inputs, "const ") + DeclareSizes(fields.sizes)},
       {"{outputs}", DeclareTensors(fields.Outputs(/*are_held=*/false), "")},
       {"{run}", is_cpu ? "Checks every tensor, and computes the outputs."
                        : "Checks every tensor, and puts the kernels on the "
                          "stream; see Synchronize."}});
  return StrCat("// ", kBanner, "\n",
                WithoutHidingSystemHeader(options.names.stem, declarations));
}

std::string InterfaceSource(const Graph& graph, const LibraryOptions& options,
                            const Variants& variants) {
  const Fields fields(graph);
  return Fill(
      kSource, fields, options,
      {{"{header}", options.names.File(".h")},
       {"{loader}", variants.loader},
       {"{tables}", Tables(graph, options.schedule.size_hints, variants)},
       {"{dl_device}", options.device == Device::kCpu ? "kDLCPU" : "kDLCUDA"},
       {"{inputs}", DescribeTensors("read", "inputs", fields.inputs) +
                        GatherSizes(fields.sizes)},
       {"{outputs}", DescribeTensors("written", "outputs", fields.outputs)},
       {"{layouts}", CopyLayouts(fields.Outputs(/*are_held=*/false))}});
}

}  // namespace ferrite::aot
