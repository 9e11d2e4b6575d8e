// The main function of a library's benchmark.

#ifndef FERRITE_TOOLS_COMPILE_BENCHMARK_WRITER_H_
#define FERRITE_TOOLS_COMPILE_BENCHMARK_WRITER_H_

#include <string>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/tools/compile/options.h"

namespace ferrite::aot {

// NAME.benchmark.cc, which times each variant at the hinted sizes.
absl::StatusOr<std::string> BenchmarkSource(const Graph& graph,
                                            const LibraryOptions& options);

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_BENCHMARK_WRITER_H_
