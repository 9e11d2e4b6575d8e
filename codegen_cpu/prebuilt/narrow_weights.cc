#include "ferrite/codegen_cpu/prebuilt/narrow_weights.h"

#include <optional>
#include <utility>
#include <vector>

#include "ferrite/codegen_cpu/prebuilt/translator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {
namespace {

constexpr int kVectorLoop = Callback::kVectorLoop;

// A callback like `b`, with no statements but `body` and its yield.
Callback Yielding(const Callback& b, Role role, std::vector<Statement> body) {
  Callback callback = {{b.loops, std::move(body)}, role};
  callback.lanes = kPanelWidth;
  const int last = callback.body.size() - 1;
  callback.body.push_back({{.opcode = Opcode::kYield, .operands = {last}}});
  return callback;
}

// Appends `value` of `b`, which is the same in all lanes, and its sources, with
// the two loops exchanged. Fails if an index is not affine along N.
bool Exchange(const Callback& b, int value, std::vector<int>& positions,
              std::vector<Statement>& body) {
  if (positions[value] != kNone) return true;
  Statement copy = b.body[value];
  bool is_affine = true;
  copy.UpdateInputs([&](int input) {
    is_affine &= Exchange(b, input, positions, body);
    copy.varies |= is_affine && body[positions[input]].varies;
    return positions[input];
  });
  const auto at = [&](const Expr& column) {
    return b.body[value].index.Substitute(
        std::vector{Expr::Variable(0), column, b.lanes * Expr::Variable(1)});
  };
  const Expr column = Expr::Variable(kVectorLoop);
  copy.index = at(column);
  copy.lane_stride = at(column + 1) - copy.index;
  if (!is_affine || copy.lane_stride.HasVariables()) return false;
  copy.varies |= copy.lane_stride != 0;
  positions[value] = body.size();
  body.push_back(std::move(copy));
  return true;
}

// Yields `value` of `b` as an f32, or else `absent`.
std::optional<Callback> Factor(const Callback& b, Role role, int value,
                               double absent) {
  std::vector<Statement> body;
  std::vector<int> positions(b.body.size(), kNone);
  if (value == kNone) {
    body.push_back({{.bits = Encode(absent, DType::kF32)}});
  } else if (!Exchange(b, value, positions, body)) {
    return std::nullopt;
  } else if (body.back().type != DType::kF32) {
    body.push_back(
        {{.opcode = Opcode::kPointwise, .operands = {positions[value]}}});
  }
  return Yielding(b, role, std::move(body));
}

}  // namespace

std::vector<Callback> SplitNarrowWeights(const ThinGemm& kernel) {
  const Callback& b = kernel[Role::kB];
  const std::optional<Dequantization>& parts = b.dequantization;
  const Statement* const load = parts ? &b.body[parts->load] : ConvertedLoad(b);
  const bool is_half =
      load != nullptr && b.body.size() == 3 && load->lane_stride == 1 &&
      (load->type == DType::kF16 || load->type == DType::kBF16);
  if ((!parts && !is_half) || IsPiecewise(*load, kVectorLoop) ||
      kernel.tile().k % b.lanes != 0)
    return {};
  Callback codes = Yielding(b, Role::kB, {*load});
  codes.direct = true;
  // A direct load has no nibbles, but its index still counts them.
  codes.body.front().bits = 0;
  if (!parts) return {codes};
  const auto zeros = Factor(b, Role::kBZeroPoints, parts->zero, 0);
  const auto scales = Factor(b, Role::kBScales, parts->scale, 1);
  if (!zeros || !scales) return {};
  return {codes, *zeros, *scales};
}

}  // namespace ferrite::cpu::prebuilt
