// ONNX Runtime's operators on weights that are quantised in blocks.

#include <cstdint>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<int> Bits(Call& call) {
  const int64_t bits = call.Int("bits", 4);
  if (bits == 2 || bits == 4 || bits == 8) return bits;
  return Unsupported("codes of ", bits, " bits are not supported");
}

// The weights of MatMulNBits, as [N, K].
absl::StatusOr<Var> Weights(Call& call) {
  enum { kInput, kCodes, kScales, kZeroPoints, kGroups };
  FERRITE_ASSIGN_OR_RETURN(const int bits, Bits(call));
  const int64_t depth = call.Count("K"), rows = call.Count("N");
  const int64_t block = call.Count("block_size");
  if (block * bits % 8 != 0)
    return Invalid("a block of ", block, " does not fill whole bytes");
  if (call[kCodes].dtype() != DType::kU8)
    return Invalid("the weights must hold u8, not ", call[kCodes].dtype());
  const int64_t blocks = (depth + block - 1) / block;
  const DType wide = ComputeType(call[kInput].dtype());
  // From one for each block to one for each weight.
  const auto spread = [&](Var x) {
    x = x.Reshape({rows, blocks}).Cast(wide);
    return call.Has(kGroups) ? x.Take(1, call[kGroups].Narrow(0, 0, depth))
                             : x.Repeat(1, block).Narrow(1, 0, depth);
  };
  Var codes =
      UnpackBits(call[kCodes].Reshape({rows, blocks * block * bits / 8}), bits)
          .Narrow(1, 0, depth)
          .Cast(wide);
  if (!call.Has(kZeroPoints)) {
    codes = codes - (1 << (bits - 1));
  } else if (const Var zeros = call[kZeroPoints]; zeros.dtype() == DType::kU8) {
    const Var bytes = zeros.Reshape({rows, (blocks * bits + 7) / 8});
    codes = codes - spread(UnpackBits(bytes, bits).Narrow(1, 0, blocks));
  } else {
    codes = codes - spread(zeros);
  }
  return (codes * spread(call[kScales])).Cast(call[kInput].dtype());
}

absl::StatusOr<Results> MatMulNBits(Call& call) {
  constexpr int kBias = 5;
  // It permits narrower arithmetic, and never demands it.
  call.Ignore("accuracy_level");
  FERRITE_ASSIGN_OR_RETURN(const Var weights, Weights(call));
  if (!call.Has(kBias)) return call[0].Op("linear", {weights});
  return call[0].Op("linear", {weights, call[kBias]});
}

absl::StatusOr<Results> GatherBlockQuantized(Call& call) {
  enum { kData, kIndices, kScales, kZeroPoints };
  FERRITE_ASSIGN_OR_RETURN(const int bits, Bits(call));
  const int rank = call[kData].rank();
  FERRITE_ASSIGN_OR_RETURN(const int gathered,
                           Axis(call.Int("gather_axis", 0), rank));
  FERRITE_ASSIGN_OR_RETURN(const int blocked,
                           Axis(call.Int("quantize_axis", 1), rank));
  const int64_t block = call.Count("block_size", 128);
  // Tensors of 4 bits have been unpacked already, and are centred on 0.
  const bool is_packed = call[kData].dtype() == DType::kU8;
  const auto unpacked = [&](Var x) {
    return is_packed ? UnpackBits(x, bits) : x;
  };
  const Var codes = unpacked(call[kData]), scales = call[kScales];
  FERRITE_RETURN_IF_ERROR(CheckRank(scales, "the scales", rank, rank));
  call.tracer().RequireEqual(scales.dim(blocked),
                             CeilDiv(codes.dim(blocked), block),
                             "each block must have one scale");
  // Only the rows that are taken are dequantised.
  const auto take = [&](Var x) {
    return x.Take(gathered, call[kIndices]).Cast(ComputeType(scales.dtype()));
  };
  const auto spread = [&](Var x) {
    return take(x.Repeat(blocked, block)
                    .Narrow(blocked, 0, codes.dim(blocked))
                    .Broadcast(codes.shape()));
  };
  const Var centred =
      call.Has(kZeroPoints)
          ? take(codes) -
                spread(
                    unpacked(call[kZeroPoints]).Narrow(-1, 0, scales.dim(-1)))
          : take(codes) - (is_packed ? 1 << (bits - 1) : 0);
  return (centred * spread(scales)).Cast(scales.dtype());
}

}  // namespace

Operators NarrowWeightOperators() {
  return {
      {"com.microsoft.GatherBlockQuantized", 1, "Iif|I", GatherBlockQuantized},
      {"com.microsoft.MatMulNBits", 1, "FiF|niF", MatMulNBits},
  };
}

}  // namespace ferrite::onnx
