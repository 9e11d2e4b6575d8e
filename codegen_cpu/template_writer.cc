#include "ferrite/codegen_cpu/template_writer.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_cpu/arguments.h"
#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/pointwise_emitter.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/template_scratch.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite::cpu {
namespace {

using absl::StrCat;
using absl::Substitute;

void WriteDirect(const Callback& prologue, SourceWriter& out) {
  const Statement& load = *ConvertedLoad(prologue);
  out.Open("const Direct ", Name(prologue.role), "{", BufferName(load.buffer),
           ", [&](int64_t i0, int64_t i1, int64_t i2)");
  out.Line("return ", EmitIndex(load.index, prologue.loops.ranges()), ";");
  out.Close("};");
}

void WriteRuns(const Callback& a, SourceWriter& out) {
  const Statement& load = *ConvertedLoad(a);
  const PointwiseEmitter emit(a, a.lanes);
  out.Open("const auto a = InRuns<", a.run,
           ">([&](int64_t i0, int64_t i1, int64_t i2) FERRITE_LAMBDA");
  const std::string address =
      StrCat(BufferName(load.buffer), " + (", emit.Index(load.index), ")");
  out.Line("return ",
           load.mask == kNone ? address
                              : StrCat(emit.Condition(load.mask), " ? ",
                                       address, " : nullptr"),
           ";");
  out.Close(");");
}

// Asks for what a contiguous `load` will want some way further on.
std::string PrefetchLine(const Statement& load, const PointwiseEmitter& emit) {
  const int bytes = ByteSize(load.type);
  const std::string index = emit.Index(load.index);
  return StrCat("Prefetch(at, ", BufferName(load.buffer), ", ",
                load.loads_nibbles()
                    ? StrCat("(", index, ") / ", 2 * bytes, "ULL")
                    : index,
                " + ", kPrefetchBytes / bytes, ");");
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
  const int multiple =
      is_ragged ? 1 : MultipleOf(callback.loops.extents.back(), callback.lanes);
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

bool Streams(const ThinGemm& /*kernel*/, Role role) { return role == Role::kB; }
bool Streams(const TemplateKernel& kernel, Role role) {
  return kernel.cpu_tiling().few_queries > 0 &&
         (role == Role::kKeys || role == Role::kValues);
}

// A run along one of the `ragged` loops may start and end anywhere.
template <typename Kind>
void WriteCallbacks(const Kind& kernel, LoopSet ragged, SourceWriter& out) {
  DeclareArguments(kernel, out);
  for (const Callback& callback : kernel.callbacks) {
    if (callback.run > 0) {
      WriteRuns(callback, out);
    } else if (callback.direct) {
      WriteDirect(callback, out);
    } else {
      WriteComputed(callback, (ragged & Only(callback.lane_loop())) != 0,
                    Streams(kernel, callback.role), out);
    }
  }
}

// How a GEMM names an operand to its template.
std::string OperandOf(const TemplateKernel& kernel, bool is_packed, Role role,
                      Role zero_points) {
  if (!is_packed || !kernel[role].direct) return std::string(Name(role));
  return StrCat("Centered{", Name(role), ", ",
                kernel.Has(zero_points) ? Name(zero_points) : "NoZeroPoints()",
                "}");
}

std::string GemmArguments(const TemplateKernel& kernel, bool is_packed) {
  return StrCat(
      OperandOf(kernel, is_packed, Role::kA, Role::kAZeroPoints), ", ",
      OperandOf(kernel, is_packed, Role::kB, Role::kBZeroPoints), ", epilogue");
}

std::string OperandType(const TemplateKernel& kernel) {
  return TypeName(kernel.operand_type());
}

std::string PixelType(const TemplateKernel& kernel) {
  return TypeName(ConvertedLoad(kernel[Role::kA])->type);
}

// Makes `type`, a template, with `sizes` after its extents, its tile and its
// memory. Returns the bytes of that.
template <typename Kind>
int64_t WriteTemplate(const Kind& kernel, std::string_view type,
                      const std::vector<Expr>& sizes, SourceWriter& out) {
  const GemmTile& tile = kernel.tile();
  const int64_t bytes = ScratchBytes(kernel);
  std::string more;
  for (const Expr& size : sizes)
    absl::StrAppend(&more, ", ", EmitIndex(size, Ranges()));
  out.Line(type, "({", absl::StrJoin(EmitShape(kernel.shape), ", "), "}, {",
           tile.m, ", ", tile.n, ", ", tile.k, "}, {memory, ", bytes, "}", more,
           ")");
  return bytes;
}

// Ends that line, and the kernel.
void WriteCall(std::string_view method, std::string_view arguments,
               SourceWriter& out) {
  out.Line("    .", method, "(first_tile, end_tile, ", arguments, ");");
  out.Line("return faults.first();");
}

}  // namespace

int64_t WriteBody(const GemmKernel& kernel, SourceWriter& out) {
  WriteCallbacks(kernel, kernel.Has(Role::kAZeroPoints) ? Only(kMLoop) : 0,
                 out);
  const int64_t bytes =
      WriteTemplate(kernel,
                    Substitute("GemmTemplate<$0, $1, $2>", OperandType(kernel),
                               kernel.k_pack, kernel.has_small_weights),
                    {kernel.tile_rows()}, out);
  WriteCall("Multiply", GemmArguments(kernel, kernel.k_pack > 1), out);
  return bytes;
}

int64_t WriteBody(const DepthwiseKernel& kernel, SourceWriter& out) {
  WriteCallbacks(kernel, Only(kMLoop), out);
  const int64_t bytes = WriteTemplate(
      kernel,
      Substitute("DepthwiseTemplate<$0, FixedWindow<$0, $1, $2, $3>>",
                 OperandType(kernel), PixelType(kernel), EmitWindow(kernel),
                 MultipleOf(kernel.shape.n, kPanelWidth)),
      {kernel.stretches}, out);
  WriteCall("Convolve", EmitCallbackNames(kernel), out);
  return bytes;
}

int64_t WriteBody(const WinogradKernel& kernel, SourceWriter& out) {
  WriteCallbacks(kernel, Only(kMLoop), out);
  const int64_t bytes = WriteTemplate(
      kernel,
      Substitute("WinogradTemplate<$0, $1, $2>", OperandType(kernel),
                 PixelType(kernel),
                 kernel.patch_side == 2 ? "SmallPatch" : "LargePatch"),
      {kernel.tile_rows(), kernel.images, kernel.height}, out);
  WriteCall("Convolve", GemmArguments(kernel, !IsFloat(kernel.operand_type())),
            out);
  return bytes;
}

int64_t WriteBody(const ThinGemm& kernel, SourceWriter& out) {
  WriteCallbacks(kernel, 0, out);
  const int64_t bytes =
      WriteTemplate(kernel,
                    Substitute("ThinGemmTemplate<$0, $1>", OperandType(kernel),
                               kernel.whole_rows()),
                    {}, out);
  WriteCall("Multiply", EmitCallbackNames(kernel), out);
  return bytes;
}

int64_t WriteBody(const AttentionKernel& kernel, SourceWriter& out) {
  const bool stops_early = kernel.key_limit != kernel.shape.k ||
                           kernel.Has(Role::kKeyBound) ||
                           kernel.Has(Role::kMask);
  WriteCallbacks(kernel, stops_early ? Only(kKLoop) : 0, out);
  out.Line(EmitKeyLimit(kernel, "int64_t"));
  const int64_t bytes =
      WriteTemplate(kernel,
                    Substitute("AttentionTemplate<$0, $1>", OperandType(kernel),
                               kernel.cpu_tiling().few_queries),
                    {kernel.features}, out);
  const auto [rows, keys] = kernel.mask_block;
  WriteCall("Attend",
            StrCat(EmitCallbackNames(kernel), ", limit, ",
                   kernel.Has(Role::kMask)
                       ? Substitute("BlockMask{mask, $0, $1}", rows, keys)
                       : "NoMask()"),
            out);
  return bytes;
}

int64_t WriteBody(const BackToBackGemm& kernel, SourceWriter& out) {
  WriteCallbacks(kernel, Only(kKLoop), out);
  out.Line(EmitKeyFunction(kernel.shape, "start", kernel.key_start, "int64_t"));
  out.Line(EmitKeyFunction(kernel.shape, "limit", kernel.key_limit, "int64_t"));
  const int64_t bytes = WriteTemplate(
      kernel, Substitute("BackToBackTemplate<$0>", OperandType(kernel)),
      {kernel.features}, out);
  WriteCall("Multiply", StrCat("start, limit, ", EmitCallbackNames(kernel)),
            out);
  return bytes;
}

}  // namespace ferrite::cpu
