// A library's weights and GPU code. They reach the linker as one binary file
// that the assembler includes, so their size costs the compiler nothing. The
// weights may stay in a file of their own instead.

#ifndef FERRITE_TOOLS_COMPILE_DATA_FILE_H_
#define FERRITE_TOOLS_COMPILE_DATA_FILE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/tools/compile/files.h"
#include "ferrite/tools/compile/options.h"

namespace ferrite::aot {

class DataFile {
 public:
  explicit DataFile(const LibraryOptions& options);

  // Returns a C++ constant expression for the address of a copy of `image`.
  std::string AddCode(std::string_view image);

  // Returns its position among the weights, a multiple of kBufferAlignment.
  // Equal contents share one.
  int64_t AddConstant(const Buffer& constant);

  // Defines `kWeights`, and adds NAME.data.bin, NAME.data.S and perhaps
  // NAME.firw. Nothing may be added after this.
  std::string Finish(const Graph& graph, GeneratedLibrary& library);

 private:
  const LibraryOptions& options_;
  std::string symbol_;
  std::string code_;
  std::vector<Buffer> constants_;
  int64_t weight_bytes_ = 0;
  std::string digests_;                       // of the constants, in order
  std::map<std::string, int64_t> positions_;  // by digest
  // Each variant has the same ones, which are read only for the first.
  std::map<std::pair<const Tensor*, std::string>, int64_t> seen_;
  std::vector<std::shared_ptr<const Tensor>> sources_;
};

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_DATA_FILE_H_
