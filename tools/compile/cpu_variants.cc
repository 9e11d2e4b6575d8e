#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/tools/compile/program_writer.h"
#include "ferrite/tools/compile/variants.h"

namespace ferrite::aot {
namespace {

struct CpuTarget {
  cpu::Isa isa;
  std::string_view suffix;   // of its variant and of its Supports function
  std::string_view highway;  // empty if every architecture has it
};

// From best to worst.
constexpr CpuTarget kTargets[] = {
    {cpu::Isa::kAvx512, "Avx512", "HWY_AVX3"},
    {cpu::Isa::kAvx2, "Avx2", "HWY_AVX2"},
    {cpu::Isa::kBaseline, "Baseline", ""},
};
static_assert(std::size(kTargets) == cpu::kAllIsas.size());

constexpr std::string_view kRuntimeInclude =
    "#include \"ferrite/runtime/aot/cpu_library.h\"";

void OpenGuard(const CpuTarget& target, SourceWriter& out) {
  if (!target.highway.empty()) out.Line("#ifdef __x86_64__");
}

void CloseGuard(const CpuTarget& target, SourceWriter& out) {
  if (!target.highway.empty()) out.Line("#endif  // __x86_64__");
}

absl::StatusOr<std::string> VariantSource(const Plan& plan,
                                          const CpuTarget& target,
                                          const LibraryNames& names,
                                          DataFile& data) {
  const cpu::Source source = cpu::GenerateSource(plan);
  SourceWriter out;
  out.Line("// ", kBanner);
  out.Line();
  OpenGuard(target, out);
  if (!target.highway.empty()) {
    out.Line("#define HWY_BASELINE_TARGETS ", target.highway);
  }
  out.Line(kRuntimeInclude);
  out.Line("#include \"ferrite/runtime/aot/cpu_prelude.h\"");
  out.Line(source.text);
  out.Line();
  out.Line("namespace ferrite::aot::", names.id, " {");
  out.Line();
  FERRITE_RETURN_IF_ERROR(WriteProgram(plan, data, out));
  std::vector<std::string> kernels;
  for (const cpu::EntryPoint& entry : source.entry_points) {
    kernels.push_back(absl::StrCat("{cpu::HWY_NAMESPACE::", entry.symbol, ", ",
                                   entry.scratch_bytes, "}"));
  }
  const std::string table =
      WriteArray("core::CpuKernel", "kKernels", kernels, out);
  out.Line();
  out.Line("extern constexpr CpuVariant k", target.suffix, " = {");
  out.Line("    ", Literal(cpu::Name(target.isa)), ", Supports", target.suffix,
           ", &kProgram, ", table, "};");
  out.Line();
  out.Line("}  // namespace ferrite::aot::", names.id);
  CloseGuard(target, out);
  return std::move(out).Finish();
}

std::string Loader(std::span<const CpuTarget> targets,
                   const LibraryNames& names) {
  SourceWriter out;
  out.Line(kRuntimeInclude);
  out.Line();
  out.Line("namespace ferrite::aot::", names.id, " {");
  out.Line();
  for (const CpuTarget& target : targets) {
    out.Line("extern const CpuVariant k", target.suffix, ";");
  }
  out.Line();
  out.Open("static auto Load(const LoadOptions& options)");
  // Unlike an array, this may be empty, as it is on Arm without the baseline.
  out.Open("const std::initializer_list<const CpuVariant*> variants =");
  for (const CpuTarget& target : targets) {
    OpenGuard(target, out);
    out.Line("&k", target.suffix, ",");
    CloseGuard(target, out);
  }
  out.Close(";");
  out.Line("return LoadCpu(variants, kWeights, options);");
  out.Close();
  out.Line();
  out.Line("}  // namespace ferrite::aot::", names.id);
  return std::move(out).Finish();
}

}  // namespace

absl::StatusOr<Variants> CpuVariants(const Graph& graph,
                                     const LibraryOptions& options,
                                     DataFile& data) {
  std::vector<CpuTarget> targets;
  for (const CpuTarget& target : kTargets) {
    if (options.isas.contains(target.isa)) targets.push_back(target);
  }
  Variants variants = {.loader = Loader(targets, options.names)};
  for (const CpuTarget& target : targets) {
    const Target machine =
        Target::Cpu(options.cores, cpu::VectorBytes(target.isa));
    FERRITE_ASSIGN_OR_RETURN(const Plan plan,
                             Schedule(graph, machine, options.schedule));
    const std::string name(cpu::Name(target.isa));
    variants.summaries.push_back({name, CountSteps(plan, plan.size_hints)});
    FERRITE_ASSIGN_OR_RETURN(
        variants.files[options.names.File("." + name + ".cc")],
        VariantSource(plan, target, options.names, data));
  }
  return variants;
}

}  // namespace ferrite::aot
