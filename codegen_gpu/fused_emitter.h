// Emits the statements of a fused kernel, as calls into the device library.

#ifndef FERRITE_CODEGEN_GPU_FUSED_EMITTER_H_
#define FERRITE_CODEGEN_GPU_FUSED_EMITTER_H_

#include <optional>
#include <string>
#include <string_view>

#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/codegen_gpu/pointwise_emitter.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::gpu {

// Statements are named by their position in the body. `live` is an expression
// for the lanes that take part.
class FusedEmitter {
 public:
  // Both arguments must outlive the emitter.
  FusedEmitter(const FusedKernel& kernel, const Layout& layout)
      : kernel_(kernel),
        layout_(layout),
        pointwise_(kernel, kernel.tiling().lanes, layout.aligned) {}

  // One line, which defines the statement's value or has its effect.
  std::string Line(int position, std::string_view live) const;

  // For a load from global memory: an expression of type LoadedType.
  std::string Load(int position, std::string_view live) const;
  std::string LoadedType(int position) const;
  std::string PackedType(int position) const;

  // For a kReduce or a kScan.
  std::string CombinerType(int position) const;

  // The definition of cache `number`, and for the load that fills one, the line
  // that does so after its value is defined.
  std::string DeclareCache(int number) const;
  std::optional<std::string> FillCache(int position) const;

  // The definition of tile `number`, and the call that fills or drains it.
  std::string DeclareTile(int number) const;
  std::string MoveTile(int number) const;

  std::string Index(const Expr& index) const { return pointwise_.Index(index); }

 private:
  std::string Accumulator(int reduce) const;
  std::string Result(const Statement& result) const;
  std::string Scan(const Statement& scan, int position,
                   std::string_view live) const;
  std::string Reduce(const Statement& reduce, int position,
                     std::string_view live) const;
  std::string TileAccess(int position, std::string_view method) const;

  const FusedKernel& kernel_;
  const Layout& layout_;
  const PointwiseEmitter pointwise_;
};

// The first point of a block's tile along one of its loops.
Expr TileStart(const FusedKernel& kernel, int loop);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_FUSED_EMITTER_H_
