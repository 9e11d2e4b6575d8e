// A library's programs and kernels, for each kind of machine that it serves.

#ifndef FERRITE_TOOLS_COMPILE_VARIANTS_H_
#define FERRITE_TOOLS_COMPILE_VARIANTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/tools/compile/data_file.h"
#include "ferrite/tools/compile/files.h"
#include "ferrite/tools/compile/options.h"

namespace ferrite::aot {

struct Variants {
  // As Description::Variant.
  struct Summary {
    std::string name;
    int kernels = 0;
  };

  std::vector<Summary> summaries;  // from best to worst
  // The start of NAME.cc. It defines ferrite::aot::ID::Load, which takes
  // LoadOptions and returns a LoadedProgram.
  std::string loader;
  Files files;  // any other sources
};

// Each instruction set is a file of its own, so they compile in parallel.
absl::StatusOr<Variants> CpuVariants(const Graph& graph,
                                     const LibraryOptions& options,
                                     DataFile& data);

// Needs NVRTC, but no GPU.
absl::StatusOr<Variants> CudaVariants(const Graph& graph,
                                      const LibraryOptions& options,
                                      DataFile& data);

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_VARIANTS_H_
