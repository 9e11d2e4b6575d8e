// The combiners of ops.h, on whole tensors.

#ifndef FERRITE_IR_INTERPRETER_REDUCE_H_
#define FERRITE_IR_INTERPRETER_REDUCE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// For each output of a reduction, the bits of its inputs in row-major order.
class Rows {
 public:
  static absl::StatusOr<Rows> Of(const Tensor& input,
                                 std::span<const int> axes);

  // Precondition: `output` is a position in the reduction's result.
  std::vector<uint64_t> operator[](int64_t output) const;

 private:
  Rows(Tensor elements, int64_t length);

  Tensor elements_;
  int64_t length_;
};

// The results of `combiner` over `axes`, which stay with extent 1.
absl::StatusOr<std::vector<Tensor>> Reduce(Combiner combiner,
                                           const Tensor& input,
                                           std::span<const int> axes);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_REDUCE_H_
