#include "ferrite/codegen_cpu/template_writer.h"

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_cpu/arguments.h"
#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/pointwise_emitter.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu {
namespace {

using absl::StrCat;

// Each of a template's arrays is a product of two of its tile's extents, none
// of which is padded by more than this.
constexpr int64_t kPadding = 64;

void WriteDirect(const Callback& prologue, SourceWriter& out) {
  const Statement& load = *YieldedLoad(prologue);
  out.Open("const Direct ", Name(prologue.role), "{", BufferName(load.buffer),
           ", [&](int64_t i0, int64_t i1, int64_t i2)");
  out.Line("return ", EmitIndex(load.index, prologue.loops.ranges()), ";");
  out.Close("};");
}

// Asks for what a contiguous `load` will want some way further on.
std::string PrefetchLine(const Statement& load, const PointwiseEmitter& emit) {
  constexpr int kBytesAhead = 2048;
  const int bytes = ByteSize(load.type);
  const std::string index = emit.Index(load.index);
  return StrCat("Prefetch(at, ", BufferName(load.buffer), ", ",
                load.loads_nibbles()
                    ? StrCat("(", index, ") / ", 2 * bytes, "ULL")
                    : index,
                " + ", kBytesAhead / bytes, ");");
}

// If `is_ragged`, runs may end anywhere. If it `streams`, each call goes on
// through memory where the last one ended.
void WriteComputed(const Callback& callback, bool is_ragged, bool streams,
                   SourceWriter& out) {
  const auto [outside, inside] = PlaceStatements(callback);
  const PointwiseEmitter emit(callback, callback.lanes);
  out.Line("const auto ", Name(callback.role), " = Computed<",
           callback.transposed ? "true" : "false",
           ">([&](int64_t i0, int64_t i1,");
  out.Open("    int64_t begin, int64_t end, auto port) FERRITE_LAMBDA");
  for (const int value : outside) out.Line(emit.Line(value, false));
  int multiple = is_ragged ? 1 : callback.lanes;
  while (!ExactDiv(callback.loops.extents.back(), multiple)) multiple /= 2;
  out.Open("ForEachVector<", callback.lanes, " / kLanes, ", multiple,
           ">(begin, end, [&](int64_t i2, auto at) FERRITE_LAMBDA");
  for (const int value : inside) {
    const Statement& step = callback.body[value];
    if (streams && step.opcode == Opcode::kLoad && step.lane_stride == 1 &&
        step.offset == kNone && step.index.HasVariable(1))
      out.Line(PrefetchLine(step, emit));
    out.Line(emit.Line(value, true));
  }
  out.Close(");");
  out.Close(");");
}

const CpuGemmTiling& TilingOf(const TemplateKernel& kernel) {
  return std::get<CpuGemmTiling>(kernel.target_tiling);
}

bool Streams(const ThinGemm& /*kernel*/, Role role) { return role == Role::kB; }
bool Streams(const TemplateKernel& kernel, Role role) {
  return TilingOf(kernel).few_queries > 0 &&
         (role == Role::kKeys || role == Role::kValues);
}

// If `limits_k`, a run along K may end anywhere.
template <typename Kind>
void WriteCallbacks(const Kind& kernel, bool limits_k, SourceWriter& out) {
  DeclareArguments(kernel, out);
  for (const Callback& callback : kernel.callbacks) {
    if (callback.direct) {
      WriteDirect(callback, out);
    } else {
      WriteComputed(callback, limits_k && callback.lane_loop() == kKLoop,
                    Streams(kernel, callback.role), out);
    }
  }
}

// True if `value` is an integer of 8 bits, perhaps less a zero point.
bool IsQuantized(const Code& code, int value, bool may_subtract = true) {
  const Statement& statement = code.body[value];
  if (!IsInteger(statement.type)) return false;
  if (ByteSize(statement.type) == 1) return true;
  if (statement.opcode == Opcode::kConstant) return statement.bits < 256;
  // A negative number would not stay small in an unsigned type.
  if (statement.opcode != Opcode::kPointwise ||
      !IsSignedInteger(statement.type))
    return false;
  const Operands& operands = statement.operands;
  if (statement.op == PointwiseOp::kCast)
    return IsQuantized(code, operands[0], may_subtract);
  if (statement.op == PointwiseOp::kSelect)
    return IsQuantized(code, operands[1], may_subtract) &&
           IsQuantized(code, operands[2], may_subtract);
  return may_subtract && statement.op == PointwiseOp::kSub &&
         IsQuantized(code, operands[0], false) &&
         IsQuantized(code, operands[1], false);
}

bool CanPair(const GemmKernel& kernel) {
  const auto fits = [&](Role role) {
    return IsQuantized(kernel[role], kernel[role].body.back().operands[0]);
  };
  return kernel.operand_type() == DType::kI32 && fits(Role::kA) &&
         fits(Role::kB);
}

// `more` is what the kind keeps beside a tile's N.
int64_t ScratchBytes(const TemplateKernel& kernel, int64_t more = 0) {
  const GemmTile& tile = kernel.tile();
  const int64_t m = tile.m + kPadding, n = tile.n + kPadding + more,
                k = tile.k + kPadding;
  return ((m + k) * n + kPadding * k) * ByteSize(kernel.operand_type());
}

// Makes the template `name`, with `parameters` after its type and its tile, and
// calls `method`, with `arguments` after its callbacks.
void WriteCall(const TemplateKernel& kernel, std::string_view name,
               std::string_view parameters, std::string_view method,
               std::string_view arguments, SourceWriter& out) {
  const GemmTile& tile = kernel.tile();
  out.Line(name, "<", TypeName(kernel.operand_type()), ", TileShape{", tile.m,
           ", ", tile.n, ", ", tile.k, "}, ", parameters, ">({",
           absl::StrJoin(EmitShape(kernel.shape), ", "), "}, memory)");
  out.Line("    .", method, "(first_tile, end_tile, ",
           EmitCallbackNames(kernel), arguments, ");");
  out.Line("return faults.first();");
}

}  // namespace

int64_t WriteBody(const GemmKernel& kernel, SourceWriter& out) {
  const int64_t bytes = ScratchBytes(kernel);
  WriteCallbacks(kernel, /*limits_k=*/false, out);
  WriteCall(kernel, "GemmTemplate",
            StrCat(bytes, CanPair(kernel) ? ", true" : ""), "Multiply", "",
            out);
  return bytes;
}

int64_t WriteBody(const ThinGemm& kernel, SourceWriter& out) {
  const GemmTile& tile = kernel.tile();
  const int64_t bytes = tile.m * (tile.n + tile.k + 2 * kPadding) *
                        ByteSize(kernel.operand_type());
  WriteCallbacks(kernel, /*limits_k=*/false, out);
  const int64_t rows = kernel.shape.m.AsConstant().value_or(0);
  WriteCall(kernel, "ThinGemmTemplate",
            StrCat(rows == tile.m ? "true" : "false", ", ", bytes), "Multiply",
            "", out);
  return bytes;
}

int64_t WriteBody(const AttentionKernel& kernel, SourceWriter& out) {
  const int64_t bytes = ScratchBytes(kernel, kernel.features + kPadding);
  WriteCallbacks(
      kernel, kernel.key_limit != kernel.shape.k || kernel.Has(Role::kKeyBound),
      out);
  out.Line(EmitKeyLimit(kernel, "int64_t"));
  WriteCall(
      kernel, "AttentionTemplate",
      StrCat(kernel.features, ", ", bytes, ", ", TilingOf(kernel).few_queries),
      "Attend", ", limit", out);
  return bytes;
}

}  // namespace ferrite::cpu
