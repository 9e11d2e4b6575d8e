// Folds a batch norm into the convolution before it, where the statistics and
// the weights are all constants in f32 or f64:
//
//   batch_norm(conv(x, w, b), mean, variance, gain, shift)
//
// becomes, with s = gain / sqrt(variance + eps),
//
//   conv(x, w * s, (b - mean) * s + shift)

#ifndef FERRITE_IR_PASSES_FOLD_BATCH_NORM_H_
#define FERRITE_IR_PASSES_FOLD_BATCH_NORM_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// It comes before composites are decomposed, and leaves dead code behind.
absl::StatusOr<Graph> FoldBatchNorm(Graph graph);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_FOLD_BATCH_NORM_H_
