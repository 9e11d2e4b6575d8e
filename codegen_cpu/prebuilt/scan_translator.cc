#include "ferrite/codegen_cpu/prebuilt/scan_translator.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ferrite/codegen_cpu/prebuilt/arithmetic.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"
#include "ferrite/codegen_cpu/prebuilt/translator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite::cpu::prebuilt {
namespace {

using Tuple = std::vector<Typed>;

class ScanTranslator {
 public:
  ScanTranslator(const Statement& scan, Translator& translator,
                 RoutineBuilder& builder)
      : scan_(scan),
        translator_(translator),
        arithmetic_(translator.arithmetic()),
        builder_(builder),
        part_(builder.part_lanes()) {
    for (const int operand : scan.operands)
      tuple_.push_back(translator[operand]);
  }

  // Within each part, in rounds of growing distance; and then part by part.
  void ScanSpan() {
    using enum PointwiseOp;
    const auto number = [&](int64_t value) {
      return arithmetic_.Number(value, DType::kI32);
    };
    const Typed point = translator_.Iota(DType::kI32, 0, 1);
    const Typed lane = arithmetic_.Apply(kAnd, point, number(part_ - 1));
    for (int shift = 1; shift < part_; shift *= 2)
      Absorb(Shifted(shift), arithmetic_.Apply(kLe, number(shift), lane));
    const Typed start = arithmetic_.Apply(kSub, point, lane);
    for (int first = part_; first < builder_.grid().lanes; first += part_)
      Absorb(AtPoint(first - 1), arithmetic_.Apply(kEq, start, number(first)));
  }

  // Takes in what earlier blocks along `loop` have left, and leaves the same.
  void Carry(int loop, bool shares_row) {
    Tuple carry;
    for (const Typed& x : tuple_) {
      const int bytes = ValueBytes(x.type);
      const Place place = builder_.InArray(
          builder_.AddArray(builder_.block_points() * bytes), bytes, 0);
      carry.push_back({builder_.Find(place, bytes, !shares_row), x.type});
    }
    Absorb(carry, translator_.NonNegative(Expr::Variable(loop) - 1, 0));
    const Expr padded = CeilDiv(builder_.grid()[Grid::kPoints], part_) * part_;
    const Tuple ends = shares_row ? AtPoint(padded - 1) : tuple_;
    for (size_t i = 0; i < ends.size(); ++i)
      builder_.Copy(arithmetic_.Exactly(ends[i]), carry[i].value);
  }

  const Tuple& tuple() const { return tuple_; }

 private:
  // Combines `earlier` into the points where `condition` holds.
  void Absorb(Tuple earlier, Typed condition) {
    earlier.insert(earlier.end(), tuple_.begin(), tuple_.end());
    const Tuple both = arithmetic_.Call(*scan_.combine, earlier);
    for (size_t i = 0; i < both.size(); ++i)
      tuple_[i] = arithmetic_.Select(condition, both[i], tuple_[i]);
  }

  // Puts `x` in an array that has a part to spare ahead of it, and returns the
  // place of `point`.
  Place Spill(Typed x, const Expr& point) {
    const int bytes = ValueBytes(x.type);
    const int64_t array =
        builder_.AddArray((part_ + builder_.grid().lanes) * bytes);
    builder_.Put(arithmetic_.Exactly(x), builder_.InArray(array, bytes, part_));
    return builder_.InArray(array, bytes, part_ + point);
  }

  Tuple Shifted(int shift) {
    Tuple shifted;
    for (const Typed& x : tuple_) {
      const Place place = Spill(x, -shift);
      shifted.push_back(
          {builder_.Find(place, place.bytes, /*varies=*/true), x.type});
    }
    return shifted;
  }

  Tuple AtPoint(const Expr& point) {
    Tuple picked;
    for (const Typed& x : tuple_) {
      const Place place = Spill(x, point);
      const int value = builder_.Result(place.bytes, {});
      builder_.Add(Transfer{
          .primitive = FindLoad(builder_.isa(),
                                {place.bytes, AccessPattern::Stride::kZero}),
          .place = place,
          .stride = builder_.indices().AddScalar(0),
          .value = value});
      picked.push_back({value, x.type});
    }
    return picked;
  }

  const Statement& scan_;
  Translator& translator_;
  Arithmetic& arithmetic_;
  RoutineBuilder& builder_;
  const int part_;  // its lanes
  Tuple tuple_;
};

}  // namespace

std::vector<Typed> TranslateScan(const FusedKernel& kernel,
                                 const Statement& scan, Translator& translator,
                                 RoutineBuilder& builder) {
  builder.KeepOrder();
  ScanTranslator translated(scan, translator, builder);
  if (kernel.is_row_wise()) translated.ScanSpan();
  translated.Carry(kernel.loops.parallel, kernel.is_row_wise());
  return translated.tuple();
}

}  // namespace ferrite::cpu::prebuilt
