// Turns a graph into the sources of a C++ library. Equal arguments give equal
// files on any machine; for CUDA, given the same release of NVRTC.

#ifndef FERRITE_TOOLS_COMPILE_GENERATOR_H_
#define FERRITE_TOOLS_COMPILE_GENERATOR_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/tools/compile/files.h"
#include "ferrite/tools/compile/options.h"

namespace ferrite::aot {

// The library's own files, which library.bzl also lists:
//
//   NAME.h, NAME.cc                    the class
//   NAME.ISA.cc, for each ISA          a CPU library's kernels
//   NAME.flags                         the compiler's flags for those sources
//   NAME.data.S, NAME.data.bin         constants, and GPU code
//   NAME.benchmark.cc                  a program that times it
absl::StatusOr<GeneratedLibrary> GenerateLibrary(const Graph& graph,
                                                 const LibraryOptions& options);

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_GENERATOR_H_
