#include <cstdint>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/architecture.h"
#include "ferrite/codegen_gpu/device_headers.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/cuda/nvrtc.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/compile/program_writer.h"
#include "ferrite/tools/compile/variants.h"

namespace ferrite::aot {
namespace {

using Output = cuda::Nvrtc::Output;

// The GPU with the least shared memory. PTX may meet it, and so may a cubin for
// sm_80 unless it has one of its own.
constexpr int kSmallestGpu = 86;

// One variant. Its name is also that of the namespace that holds it.
struct CudaTarget {
  std::string name;
  Output output;
  int compiled_for;
  int planned_for;
};

absl::StatusOr<std::vector<CudaTarget>> Targets(const LibraryOptions& options) {
  std::vector<CudaTarget> targets;
  for (const int capability : std::views::reverse(options.architectures)) {
    if (capability < cuda::kOldestComputeCapability) {
      return absl::InvalidArgumentError(
          absl::StrCat("Ferrite needs sm_", cuda::kOldestComputeCapability,
                       " or later, not sm_", capability));
    }
    const bool serves_smallest = capability < kSmallestGpu &&
                                 !options.architectures.contains(kSmallestGpu);
    targets.push_back({absl::StrCat("sm_", capability), Output::kCubin,
                       capability,
                       serves_smallest ? kSmallestGpu : capability});
  }
  targets.push_back(
      {"ptx", Output::kPtx, cuda::kOldestComputeCapability, kSmallestGpu});
  return targets;
}

// Returns the initialiser of a CudaModule.
absl::StatusOr<std::string> WriteModule(const Plan& plan,
                                        const CudaTarget& target, bool aligned,
                                        const cuda::Nvrtc& nvrtc,
                                        DataFile& data, SourceWriter& out) {
  if (plan.kernels.empty()) return "{}";
  const gpu::Source source = gpu::GenerateSource(plan, {aligned});
  FERRITE_ASSIGN_OR_RETURN(
      const std::string image,
      nvrtc.Compile(source.text, gpu::DeviceHeaders(),
                    gpu::CompilerFlags(target.compiled_for), target.output));
  std::vector<std::string> kernels;
  for (const gpu::Entry& entry : source.entries) {
    std::string maps;
    for (const auto& [buffer, sizes, box_lines, bytes] : entry.maps)
      absl::StrAppend(&maps, "{", buffer, ", ", absl::StrJoin(sizes, ", "),
                      ", ", box_lines, ", ", bytes, "}, ");
    kernels.push_back(absl::StrCat("{", Literal(entry.symbol), ", ",
                                   entry.threads, ", ", entry.shared_bytes,
                                   maps.empty() ? "}" : ", {{" + maps + "}}}"));
  }
  return absl::StrCat(
      "{", data.AddCode(image), ", ",
      WriteArray("CudaKernel", aligned ? "kAligned" : "kUnaligned", kernels,
                 out),
      "}");
}

absl::Status WriteVariant(const Plan& plan, const CudaTarget& target,
                          const cuda::Nvrtc& nvrtc, DataFile& data,
                          SourceWriter& out) {
  FERRITE_ASSIGN_OR_RETURN(const std::string unaligned,
                           WriteModule(plan, target, false, nvrtc, data, out));
  FERRITE_ASSIGN_OR_RETURN(const std::string aligned,
                           WriteModule(plan, target, true, nvrtc, data, out));
  out.Open("constexpr CudaVariant kVariant =");
  out.Line(".name = ", Literal(target.name), ",");
  out.Line(".compute_capability = ", target.compiled_for, ",");
  out.Line(".is_ptx = ", target.output == Output::kPtx ? "true," : "false,");
  out.Line(".program = &kProgram,");
  out.Line(".unaligned = ", unaligned, ",");
  out.Line(".aligned = ", aligned, ",");
  out.Close(";");
  return absl::OkStatus();
}

// Calls `write`, within the target's namespace.
template <typename Write>
absl::Status InNamespace(const CudaTarget& target, SourceWriter& out,
                         Write write) {
  out.Line("namespace ", target.name, " {");
  FERRITE_RETURN_IF_ERROR(write());
  out.Line("}  // namespace ", target.name);
  out.Line();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Variants> CudaVariants(const Graph& graph,
                                      const LibraryOptions& options,
                                      DataFile& data) {
  FERRITE_ASSIGN_OR_RETURN(const auto targets, Targets(options));
  FERRITE_ASSIGN_OR_RETURN(const cuda::Nvrtc nvrtc, cuda::Nvrtc::Load());
  SourceWriter out;
  out.Line("#include \"ferrite/runtime/aot/cuda_library.h\"");
  out.Line();
  out.Line("namespace ferrite::aot::", options.names.id, " {");
  out.Line();

  Variants variants;
  std::vector<std::string> addresses;
  for (const CudaTarget& target : targets) {
    Target machine = gpu::TargetFor(target.planned_for);
    machine.can_cooperate = false;
    FERRITE_ASSIGN_OR_RETURN(const Plan plan,
                             Schedule(graph, machine, options.schedule));
    FERRITE_RETURN_IF_ERROR(InNamespace(target, out, [&] {
      FERRITE_RETURN_IF_ERROR(WriteProgram(plan, data, out));
      return WriteVariant(plan, target, nvrtc, data, out);
    }));
    variants.summaries.push_back(
        {target.name, CountSteps(plan, plan.size_hints)});
    addresses.push_back(absl::StrCat("&", target.name, "::kVariant"));
  }
  WriteArray("const CudaVariant*", "kVariants", addresses, out);
  out.Line();
  out.Open("static auto Load(const LoadOptions& options)");
  out.Line("return LoadCuda(kVariants, kWeights, options);");
  out.Close();
  out.Line();
  out.Line("}  // namespace ferrite::aot::", options.names.id);
  variants.loader = std::move(out).Finish();
  return variants;
}

}  // namespace ferrite::aot
