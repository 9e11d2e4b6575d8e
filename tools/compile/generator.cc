#include "ferrite/tools/compile/generator.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/tools/compile/benchmark_writer.h"
#include "ferrite/tools/compile/data_file.h"
#include "ferrite/tools/compile/interface_writer.h"
#include "ferrite/tools/compile/variants.h"

namespace ferrite::aot {

absl::StatusOr<GeneratedLibrary> GenerateLibrary(
    const Graph& graph, const LibraryOptions& options) {
  const LibraryNames& names = options.names;
  DataFile data(options);
  FERRITE_ASSIGN_OR_RETURN(Variants variants,
                           options.device == Device::kCpu
                               ? CpuVariants(graph, options, data)
                               : CudaVariants(graph, options, data));
  GeneratedLibrary library = {variants.files};
  variants.loader = data.Finish(graph, library) + "\n" + variants.loader;
  Files& files = library.files;
  files[names.File(".h")] = InterfaceHeader(graph, options, variants);
  files[names.File(".cc")] = InterfaceSource(graph, options, variants);
  // The baseline's flags suit every variant; cpu_prelude.h says why.
  files[names.File(".flags")] =
      absl::StrJoin(cpu::CompilerFlags(cpu::Isa::kBaseline), "\n") + "\n";
  FERRITE_ASSIGN_OR_RETURN(files[names.File(".benchmark.cc")],
                           BenchmarkSource(graph, options));
  return library;
}

}  // namespace ferrite::aot
