#include "ferrite/codegen_gpu/template_writer.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/arguments.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/codegen_gpu/pointwise_emitter.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"

namespace ferrite::gpu {
namespace {

using absl::StrCat;

std::string_view Boolean(bool value) { return value ? "true" : "false"; }

// What all kinds of template write alike.
class TemplateWriter {
 public:
  // Opens the kernel's function. One that uses wgmma cannot assert by itself.
  TemplateWriter(const TemplateKernel& kernel, const std::string& symbol,
                 bool aligned, SourceWriter& out, bool may_use_wgmma = true)
      : kernel_(kernel),
        tiling_(kernel.gpu_tiling()),
        aligned_(aligned),
        out_(out),
        entry_{symbol, tiling_.threads, tiling_.shared_bytes,
               tiling_.cluster_blocks()} {
    std::string parameters = EmitParameters(kernel);
    for (const Callback& callback : kernel.callbacks) {
      if (!UsesTma(callback)) continue;
      absl::StrAppend(&parameters, ", const FERRITE_IN_PLACE TensorMap map",
                      entry_.maps.size());
      entry_.maps.push_back({YieldedLoad(callback)->buffer, *callback.tma_sizes,
                             BoxLines(callback),
                             ByteSize(Yielded(callback).type)});
    }
    out.Line("FERRITE_KERNEL(", tiling_.threads, ", ", tiling_.resident_blocks,
             ")");
    if (entry_.row_blocks > 1)
      out.Line("FERRITE_CLUSTER(", entry_.row_blocks, ")");
    out.Open(symbol, "(", parameters, ")");
    DeclareSizes(kernel, aligned, out);
    if (kernel.check_count == 0) return;
    if (may_use_wgmma && kernel.suits_tensor_cores())
      entry_.assertion = symbol + "_assertion";
    out.Line("Faults<", Boolean(entry_.assertion.empty()), "> faults(checks);");
  }

  // Defines them, and `extents`. `scale` is as in AttentionKernel.
  void WriteCallbacks(std::optional<float> scale = std::nullopt) {
    int map = 0;
    for (const Callback& callback : kernel_.callbacks) {
      if (UsesTma(callback)) {
        WriteTmaOperand(callback, map++);
      } else if (callback.same_as) {
        out_.Line("const SameAsKeys<", callback.same_as == Role::kKeys ? 0 : 1,
                  "> ", Name(callback.role), " = {};");
      } else if (callback.role == Role::kScores && scale) {
        out_.Line("const ScaledScores scores = {FromBits<F32>(0x",
                  absl::Hex(std::bit_cast<uint32_t>(*scale)), "u)};");
      } else {
        WriteLambda(callback);
      }
    }
    out_.Line("const Extents<Index> extents = {Index(",
              absl::StrJoin(EmitShape(kernel_.shape), "), Index("), ")};");
  }

  // For attention and back-to-back GEMMs.
  void WriteMask() {
    out_.Line("const auto mask = ", kernel_.Has(Role::kVisible)
                                        ? "MakeBlockMask(block_kinds, visible);"
                                        : "NoMask();");
  }

  // Defines `prefetch(batch, key)`, for what scores load for each key.
  void WritePrefetch() {
    std::set<std::string> addresses;
    for (const Callback& scores : kernel_.callbacks) {
      if (!YieldsScores(scores.role)) continue;
      const PointwiseEmitter emit(scores, scores.lanes, aligned_);
      for (const Statement& load : scores.body) {
        if (load.opcode == Opcode::kLoad && load.varies &&
            !load.index.HasVariable(1) && load.offset == kNone &&
            load.mask == kNone)
          addresses.insert(emit.Address(load));
      }
    }
    out_.Open("const auto prefetch = [&](Index i0, Index i2)");
    for (const std::string& address : addresses)
      out_.Line("Prefetch(", address, ");");
    out_.Close(";");
  }

  // For scores that are rounded to 16 bits, which hides the error of Decay.
  void UseQuickScores() { has_quick_scores_ = true; }

  // Such as "GemmTemplate<F32, BlockShape{64, 64, 32, 6}, Index>", with
  // `parameters` ahead of the last.
  std::string Type(std::string_view name,
                   std::string_view parameters = "") const {
    const GemmTile& tile = tiling_.tile;
    return StrCat(name, "<", Factors(), ", BlockShape{", tile.m, ", ", tile.n,
                  ", ", tile.k, ", ", tiling_.stages, "}, ", parameters,
                  parameters.empty() ? "" : ", ", "Index>");
  }

  // Those of attention and of a back-to-back GEMM.
  std::string FeatureParameters() const {
    const std::optional<Pipeline>& pipeline = tiling_.pipeline;
    return StrCat(
        tiling_.padded_features,
        pipeline ? StrCat(", ", pipeline->query_stages, ", ", pipeline->blocks)
                 : "");
  }

  // Ends `call` with the callbacks, and closes the function.
  Entry Finish(std::string_view call) && {
    return std::move(*this).Finish(call, EmitCallbackNames(kernel_));
  }
  Entry Finish(std::string_view call, std::string_view callbacks) && {
    out_.Line("    .", call, callbacks, ");");
    out_.Close();
    if (!entry_.assertion.empty()) WriteAssertion();
    return std::move(entry_);
  }

 private:
  // As device/fragment.h names them.
  std::string Factors() const {
    if (kernel_.is_tf32) return "Tf32";
    const DType type = kernel_.operand_type();
    if (ByteSize(type) > 1) return std::string(TypeName(type));
    return StrCat("Bytes<", TypeName(type), ", ",
                  TypeName(Yielded(kernel_[Role::kB]).type), ">");
  }

  bool TakesGiven(const Callback& callback) const {
    return callback.role >= Role::kScores ||
           (callback.role == Role::kA && kernel_.Has(Role::kRowTerms));
  }

  bool UsesTma(const Callback& callback) const {
    return aligned_ && callback.tma_sizes;
  }

  // The lines of an operand's tile that one block fetches.
  int BoxLines(const Callback& prologue) const {
    const GemmLoop loop = prologue.line_loop();
    const int64_t lines = loop == kFeatureLoop ? tiling_.padded_features
                                               : tiling_.tile.Along(loop);
    return lines / (prologue.role == Role::kB ? tiling_.cluster_blocks() : 1);
  }

  void WriteTmaOperand(const Callback& prologue, int map) {
    const Expr line = Expr::Variable(1);
    const Expr number =
        prologue.tma_run == 0 ? line : Mod(line, prologue.tma_run);
    const Expr origin = YieldedLoad(prologue)->index.Substitute(
        std::vector<Expr>{Expr::Variable(0), line - number, 0});
    const Ranges ranges = prologue.loops.ranges();
    out_.Line("const auto ", Name(prologue.role), " = MakeTmaOperand<",
              Boolean(prologue.transposed), ">(map", map,
              ", [&](Index i0, Index i1) { return TmaLine<Index>{Index(",
              EmitIndex(origin, ranges), "), Index(", EmitIndex(number, ranges),
              ")}; });");
  }

  void WriteLambda(const Callback& callback) {
    const PointwiseEmitter emit(callback, callback.lanes, aligned_);
    const std::vector<Statement>& body = callback.body;
    const bool rounds = kernel_.is_tf32 && callback.role == Role::kB;
    out_.Line("const auto ", Name(callback.role), " = ",
              rounds ? "RoundedToTf32(" : "", "MakeCallback<",
              Boolean(callback.transposed), ", ", callback.lanes,
              ">([&](Index i0, Index i1, Index i2,");
    out_.Open("    auto live",
              TakesGiven(callback) ? ", const auto& given" : "", ")");
    if (callback.dequantization) {
      WriteCodes(callback, *callback.dequantization, emit);
      return out_.Close(");");
    }
    const Statement* copied = callback.direct && aligned_ && !rounds
                                  ? YieldedLoad(callback)
                                  : nullptr;
    for (int value = 0; value < body.size(); ++value) {
      const Statement& statement = body[value];
      if (has_quick_scores_ && YieldsScores(callback.role) &&
          statement.opcode == Opcode::kPointwise &&
          statement.op == PointwiseOp::kExp) {
        out_.Line(EmitDefinition(
            value, StrCat("Decay(", ValueName(statement.operands[0]), ")")));
      } else if (copied == nullptr ||
                 (&statement != copied && statement.opcode != Opcode::kYield)) {
        out_.Line(emit.Line(value, "live"));
      }
    }
    if (copied != nullptr) {
      out_.Line(
          "return Source<", TypeName(copied->type), ", ",
          Boolean(IsMultiple(callback.loops.extents.back(), callback.lanes)),
          ">{", emit.Address(*copied), ", ",
          copied->mask == kNone ? "true"
                                : StrCat(ValueName(copied->mask), "[0]"),
          "};");
    }
    out_.Close(rounds ? "));" : ");");
  }

  // Yields the loaded bits, and what the template needs to unpack them.
  void WriteCodes(const Callback& callback, const Dequantization& parts,
                  const PointwiseEmitter& emit) {
    const std::vector<Statement>& body = callback.body;
    for (int value = 0; value < body.size(); ++value) {
      if (!body[value].varies) out_.Line(emit.Line(value, "live"));
    }
    const Statement& load = body[parts.load];
    const bool is_signed = load.type == DType::kI8 && !load.loads_nibbles();
    const auto optional = [](int value) {
      return value == kNone ? "Absent()" : ValueName(value);
    };
    out_.Line("return Quantized<", TypeName(Yielded(callback).type),
              ", Coding{", load.loads_nibbles() ? 4 : 8, ", ",
              Boolean(is_signed || parts.flips_top_bit), ", ",
              is_signed ? 128 : 0, "}>(", emit.Load(load, "live"), ", ",
              optional(parts.zero), ", ", optional(parts.scale), ");");
  }

  void WriteAssertion() {
    out_.Line();
    out_.Line("FERRITE_KERNEL(1)");
    out_.Open(entry_.assertion, "(const Check* checks)");
    out_.Line("AssertIfAsked(*checks->log, checks->log->description);");
    out_.Close();
  }

  const TemplateKernel& kernel_;
  const GpuGemmTiling& tiling_;
  const bool aligned_;
  SourceWriter& out_;
  Entry entry_;
  bool has_quick_scores_ = false;
};

}  // namespace

std::optional<std::string_view> TemplateHeader(const Kernel& kernel) {
  if (const auto* gemm = As<GemmKernel>(kernel)) {
    return gemm->pipeline() != nullptr
               ? "ferrite/codegen_gpu/device/pipelined_gemm.h"
               : "ferrite/codegen_gpu/device/gemm.h";
  }
  if (const auto* attention = As<AttentionKernel>(kernel)) {
    return attention->pipeline() != nullptr
               ? "ferrite/codegen_gpu/device/pipelined_attention.h"
               : "ferrite/codegen_gpu/device/attention.h";
  }
  if (const auto* sort = As<SortKernel>(kernel);
      sort != nullptr && sort->is_radix())
    return "ferrite/codegen_gpu/device/radix_sort.h";
  if (As<DepthwiseKernel>(kernel) != nullptr)
    return "ferrite/codegen_gpu/device/depthwise.h";
  if (As<ThinGemm>(kernel) != nullptr)
    return "ferrite/codegen_gpu/device/thin_gemm.h";
  if (As<BackToBackGemm>(kernel) == nullptr) return std::nullopt;
  return "ferrite/codegen_gpu/device/back_to_back_gemm.h";
}

Entry WriteKernel(const GemmKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  TemplateWriter writer(kernel, symbol, aligned, out);
  writer.WriteCallbacks();
  const Pipeline* pipeline = kernel.pipeline();
  out.Line(
      pipeline == nullptr
          ? writer.Type("GemmTemplate")
          : writer.Type(
                "PipelinedGemm",
                StrCat("PipelineShape{", pipeline->ping_pong ? 2 : 1, ", ",
                       pipeline->cluster_blocks, ", ", pipeline->blocks, "}")),
      "(extents)");
  return std::move(writer).Finish(
      kernel.Has(Role::kAScales)
          ? "Multiply(MakeBlockScales(extents, a_scales, b_scales), "
          : "Multiply(NoScales(), ");
}

Entry WriteKernel(const ThinGemm& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  TemplateWriter writer(kernel, symbol, aligned, out, /*may_use_wgmma=*/false);
  writer.WriteCallbacks();
  out.Line(writer.Type("ThinGemm", StrCat(kernel.gpu_tiling().threads, ", ",
                                          kernel[Role::kB].lanes)),
           "(extents)");
  return std::move(writer).Finish(kernel.Has(Role::kRowTerms)
                                      ? "Multiply(row_terms, "
                                      : "Multiply(Absent(), ");
}

Entry WriteKernel(const DepthwiseKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  TemplateWriter writer(kernel, symbol, aligned, out, /*may_use_wgmma=*/false);
  writer.WriteCallbacks();
  out.Line(writer.Type("DepthwiseTemplate",
                       StrCat(EmitWindow(kernel), ", ", kernel[Role::kA].lanes,
                              ", ", kernel.stretches)),
           "(extents)");
  return std::move(writer).Finish("Convolve(");
}

Entry WriteKernel(const AttentionKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  TemplateWriter writer(kernel, symbol, aligned, out);
  writer.WriteCallbacks(kernel.scale);
  writer.WriteMask();
  out.Line(EmitKeyLimit(kernel, "Index"));
  out.Line(writer.Type(kernel.pipeline() == nullptr ? "AttentionTemplate"
                                                    : "PipelinedAttention",
                       writer.FeatureParameters()),
           "(extents, ", kernel.features, ")");
  return std::move(writer).Finish("Attend(limit, mask, ");
}

Entry WriteKernel(const BackToBackGemm& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out) {
  TemplateWriter writer(kernel, symbol, aligned, out);
  writer.UseQuickScores();
  writer.WriteCallbacks();
  writer.WriteMask();
  writer.WritePrefetch();
  out.Line(writer.Type("BackToBackGemm", writer.FeatureParameters()),
           "(extents, ", kernel.features, ")");
  const auto sides = [&](Role rows, Role columns) {
    return kernel.Has(rows)
               ? StrCat("SidesOf(", Name(rows), ", ", Name(columns), ")")
               : "NoSides()";
  };
  return std::move(writer).Finish(
      "Multiply(mask, prefetch, epilogue, ",
      absl::StrJoin({sides(Role::kQueries, Role::kKeys),
                     sides(Role::kOtherQueries, Role::kOtherKeys),
                     sides(Role::kScores, Role::kValues),
                     sides(Role::kOtherScores, Role::kOtherValues)},
                    ", "));
}

}  // namespace ferrite::gpu
