#include "ferrite/tools/compile/benchmark_writer.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/tools/compile/program_writer.h"

namespace ferrite::aot {
namespace {

struct Range {
  int64_t low = 0;
  int64_t high = 0;
};

// For each input that is not a float, the least and greatest of the values that
// `ferrite bench` would give it, which are valid indices and divisors.
absl::StatusOr<std::vector<Range>> ValidRanges(const Graph& graph,
                                               const SizeBindings& sizes) {
  std::vector<Range> ranges(graph.inputs.size());
  const auto is_float = [&](const GraphInput& input) {
    const DType dtype = graph.type(input.value).dtype;
    return IsFloat(dtype) || IsComplex(dtype);
  };
  if (std::ranges::all_of(graph.inputs, is_float)) return ranges;
  FERRITE_ASSIGN_OR_RETURN(const auto samples, RandomInputs(graph, sizes));
  for (size_t i = 0; i < ranges.size(); ++i) {
    if (is_float(graph.inputs[i])) continue;
    auto& [low, high] = ranges[i];
    for (int64_t at = 0; at < samples[i].size(); ++at) {
      const auto value =
          std::visit([](auto number) { return static_cast<int64_t>(number); },
                     samples[i].Get(at));
      low = at == 0 ? value : std::min(low, value);
      high = at == 0 ? value : std::max(high, value);
    }
  }
  return ranges;
}

// The initialiser of a Benchmark::Input.
absl::StatusOr<std::string> DescribeInput(const TensorType& type,
                                          const GraphInput& input, Range range,
                                          const SizeBindings& sizes) {
  FERRITE_ASSIGN_OR_RETURN(const Extents shape,
                           EvaluateSizes(type.shape, sizes));
  FERRITE_ASSIGN_OR_RETURN(const Extents strides,
                           EvaluateSizes(input.strides, sizes));
  return absl::StrCat("{", Spell(jit::ToDLPack(type.dtype)), ", {",
                      absl::StrJoin(shape, ", "), "}, {",
                      absl::StrJoin(strides, ", "), "}, ", range.low, ", ",
                      range.high, "}");
}

}  // namespace

absl::StatusOr<std::string> BenchmarkSource(const Graph& graph,
                                            const LibraryOptions& options) {
  const SizeBindings& sizes = options.schedule.size_hints;
  FERRITE_ASSIGN_OR_RETURN(const auto ranges, ValidRanges(graph, sizes));
  SourceWriter out;
  out.Line("// ", kBanner);
  out.Line();
  out.Line("#include \"ferrite/runtime/aot/benchmark.h\"");
  out.Line("#include \"", options.names.File(".h"), "\"");
  out.Line();
  out.Open("int main(int argc, char** argv)");
  out.Line("::ferrite::aot::Benchmark benchmark;");
  out.Line("benchmark.name = ", Literal(options.names.stem), ";");
  out.Line("benchmark.description = ", options.names.QualifiedClass(),
           "::kDescription;");
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const GraphInput& input = graph.inputs[i];
    FERRITE_ASSIGN_OR_RETURN(
        const std::string text,
        DescribeInput(graph.type(input.value), input, ranges[i], sizes));
    out.Line("benchmark.inputs.push_back(", text, ");  // ",
             Literal(input.name));
  }
  out.Line("benchmark.output_count = ", graph.outputs.size(), ";");
  out.Line("return benchmark.Main(argc, argv);");
  out.Close();
  return std::move(out).Finish();
}

}  // namespace ferrite::aot
