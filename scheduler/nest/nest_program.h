// Buffers and the nests that fill them: what lowering makes and fusion merges.

#ifndef FERRITE_SCHEDULER_NEST_NEST_PROGRAM_H_
#define FERRITE_SCHEDULER_NEST_NEST_PROGRAM_H_

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// The buffers that are to share the memory of an output which overwrites an
// input. Each but the first, which is the input, starts with the elements of
// the one before, and has a nest that writes to it.
struct Versions {
  std::vector<int> buffers;
  int output = 0;  // it may be the last of them
};

// A program in the making. Each element of a buffer is written once, apart from
// updates, by a nest that comes before all that read the buffer.
struct NestProgram {
  // Adds a buffer without gaps and returns its position.
  int AddTemporary(TensorType type, std::span<const int> order = {});

  int AddConstant(std::shared_ptr<const Tensor> data);

  // Sorts the rows of the row-major u64 buffer `words`, which nothing else may
  // read, on behalf of `node`. Returns a buffer of the same shape.
  int AddSort(int words, const Expr& count, KeyBits key, int node);

  const Graph* graph = nullptr;
  std::vector<Buffer> buffers;  // laid out as Plan::buffers
  // For each buffer that a nest fills with a value of the graph, that value.
  std::map<int, Value> contents;
  std::vector<Versions> states;           // until they are merged
  std::vector<Requirement> requirements;  // beyond the graph's
  std::vector<Nest> nests;                // in an order in which they can run
};

// A line for each buffer, such as "b2: temporary f32[4, 8] strides [1, 4]".
std::string ToString(std::span<const Buffer> buffers);

// The buffers and then the nests, as parser.h reads them.
std::string ToString(const NestProgram& program);

// By Buffer::Kind.
inline constexpr std::string_view kBufferKindNames[] = {
    "input", "output", "constant", "temporary"};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_NEST_PROGRAM_H_
