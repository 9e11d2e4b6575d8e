// Turns the kernels of a CPU plan into C++ on Highway.
//
//   Source source = GenerateSource(plan);
//   // Write out KernelHeaders(), compile source.text against them with
//   // CompilerFlags(isa), load the result, and for each step:
//   auto* kernel = (KernelFunction*)dlsym(library, entry.symbol.c_str());
//   fault = kernel(buffers, sizes, 0, tiles, scratch, lookup);
//
// `isa` is the one whose VectorBytes is the plan's Target::vector_bytes; the
// source does not compile for another. It holds no text from the graph.

#ifndef FERRITE_CODEGEN_CPU_GENERATOR_H_
#define FERRITE_CODEGEN_CPU_GENERATOR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::cpu {

// Runs the tiles [first_tile, end_tile) out of KernelSignature::tiles. Results
// do not depend on how the tiles are dealt out to calls or threads. `buffers`
// and `sizes` are those of the Step; buffers need only their element's
// alignment. `scratch` belongs to this call, starts at a multiple of
// kScratchAlignment, and may hold anything.
//
// Returns 0, or one more than the position in Step::checks of the first that
// failed. If that was of an index, `lookup` receives it and then its extent.
using KernelFunction = int32_t(void* const* buffers, const int64_t* sizes,
                               int64_t first_tile, int64_t end_tile,
                               void* scratch, int64_t* lookup);

inline constexpr int kScratchAlignment = 64;

// The only header that generated source includes, and so the one to
// precompile. It is among the KernelHeaders() of kernel_headers.h.
inline constexpr std::string_view kPrelude =
    "ferrite/codegen_cpu/support/prelude.h";

struct EntryPoint {
  std::string symbol;  // of an extern "C" KernelFunction
  int64_t scratch_bytes = 0;
};

// One translation unit.
struct Source {
  std::string text;
  std::vector<EntryPoint> entry_points;  // one for each kernel, in order
};

Source GenerateSource(const Plan& plan);

// The same in two steps, so that a plan's kernels can be dealt out to several
// units. First, the definition of one of Plan::kernels.
struct KernelSource {
  std::string text;
  EntryPoint entry_point;
};
KernelSource GenerateKernel(const Plan& plan, int position);

// The unit that holds `definitions`, the texts of any number of kernels.
std::string TranslationUnit(const Target& target, std::string_view definitions);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_GENERATOR_H_
