// The kernels that are built around matrix multiplication.
//
// Each back end has hand-written templates for them. A plan supplies the shape,
// the tiling, and the callbacks. Most convolutions need no kind of their own:
// their windows are only addresses and masks in the prologue of A.

#ifndef FERRITE_SCHEDULER_PLAN_GEMM_KERNEL_H_
#define FERRITE_SCHEDULER_PLAN_GEMM_KERNEL_H_

#include <array>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {

struct GemmShape {
  std::vector<Expr> extents() const { return {batch, m, n, k}; }

  Expr batch, m, n, k;
};

// What all kinds of template have in common.
struct TemplateKernel : KernelSignature {
  // Precondition: it has a callback with that role.
  const Callback& operator[](Role role) const;
  bool Has(Role role) const;
  // The type in which the template takes its operands. If that has 8 bits, B
  // may have another such.
  DType operand_type() const { return Yielded(callbacks.front()).type; }
  // For a GPU.
  bool suits_tensor_cores() const {
    return is_tf32 || ByteSize(operand_type()) <= 2;
  }

  const GemmTile& tile() const;
  // At most tile().m.
  Expr tile_rows() const;
  // Null unless the kernel is pipelined.
  const Pipeline* pipeline() const;
  // Each is for a kernel of that target.
  const CpuGemmTiling& cpu_tiling() const {
    return std::get<CpuGemmTiling>(target_tiling);
  }
  const GpuGemmTiling& gpu_tiling() const {
    return std::get<GpuGemmTiling>(target_tiling);
  }

  GemmShape shape;
  std::vector<Callback> callbacks;  // in the order that the template takes them
  GemmTiling target_tiling;
  // True if a GPU rounds operands of type f32 to TF32.
  bool is_tf32 = false;
};

// It may also have the roles for zero points, or both of those for scales.
struct GemmKernel : TemplateKernel {
  static constexpr Role kRoles[] = {Role::kA, Role::kB, Role::kEpilogue};

  // The steps along K that one instruction multiplies and adds in a lane of 32
  // bits. With 2, the operands are integers that fit in 16 bits. With 4, they
  // are direct bytes, and B's are signed and have no zero points.
  int k_pack = 1;
  // With 4: true if B's lie within 64 of zero.
  bool has_small_weights = false;
};

// A GEMM with so few rows that to read B, the weights, is nearly all its work.
// Lanes run along K, and B goes from memory to the multiplier in registers. It
// has the roles of a GEMM, none transposed, and perhaps Role::kOtherB and
// Role::kRowTerms.
struct ThinGemm : TemplateKernel {
  // M if it is known to be the tile's, and otherwise 0.
  int64_t whole_rows() const { return shape.m == tile().m ? tile().m : 0; }
};

// Weighs the values by the softmax of the scores, which are never stored.
struct AttentionKernel : TemplateKernel {
  static constexpr Role kRoles[] = {Role::kQueries, Role::kValues,
                                    Role::kEpilogue, Role::kKeys,
                                    Role::kScores};

  int64_t features = 0;
  // A query ignores all but this many keys, from the first. It may use the
  // batch and M, and lie outside the extent of K. Role::kKeyBound, if it
  // has that, is a second such limit.
  Expr key_limit;
  // Role::kMask, if it has that, is the same for so many queries by so many
  // keys.
  std::array<int64_t, 2> mask_block = {1, 1};
  // Present if all that Role::kScores does is to multiply by this positive
  // number.
  std::optional<float> scale;
};

// Attention without a softmax, as in its gradients; see kWeightedSum. It has
// the roles of attention, perhaps the two for a second dot, and on a GPU
// perhaps the two for a second sum.
struct BackToBackGemm : TemplateKernel {
  int64_t features = 0;
  // A query's scores are zeros before the first of these keys, and from the
  // second on. They are like AttentionKernel::key_limit. A GPU has
  // Role::kBlockKinds instead.
  Expr key_start;
  Expr key_limit;
};

// A GEMM by cuBLASLt. Its arguments are A, B, the result and scratch memory.
// Its sizes are its shape, and then for each of the three matrices its origin,
// its stride along the batch and its pitch, in elements, and 1 if it is
// Callback::transposed.
struct LibraryGemm : KernelSignature {
  DType operand_type() const { return arguments[0].dtype; }
  DType result_type() const { return arguments[2].dtype; }

  GemmShape shape;
};

// For KernelSignature::tiles. Those of a pipeline are its persistent blocks.
Expr CountTiles(const TemplateKernel& kernel);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_GEMM_KERNEL_H_
