#include "ferrite/codegen_cpu/prebuilt/translator.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ferrite/codegen_cpu/choices.h"
#include "ferrite/codegen_cpu/prebuilt/arithmetic.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {
namespace {

// Chains keep most values out of memory, so what counts is to spread the cost
// of each call. Halving this costs a few percent.
constexpr int kBlockPoints = 8192;

// True if the elements of `transfer` can be a view.
bool IsPlain(const Transfer& transfer, const Statement& access) {
  return access.lane_stride == 1 && access.offset == kNone &&
         access.mask == kNone && transfer.place.index.table == kNone &&
         !transfer.place.index.by_vectors;
}

}  // namespace

bool IsPiecewise(const Statement& statement, int vector_loop) {
  return statement.index.HasVariable(vector_loop) &&
         (statement.index - statement.lane_stride * Expr::Variable(vector_loop))
             .HasVariable(vector_loop);
}

Blocking ChooseBlocking(const Code& code, Grid grid) {
  int points = kBlockPoints;
  for (const Statement& statement : code.body) {
    if (grid.line_loop != kNone &&
        statement.lane_stride.HasVariable(grid.line_loop))
      grid.line_loop = kNone;
    if (statement.lane_stride.HasVariable(grid.vector_loop))
      points = grid.lanes;
    if (IsPiecewise(statement, grid.vector_loop))
      points = std::min(points, kMostEntries * grid.lanes);
  }
  return {grid, points};
}

void Translator::Translate(int statement, const Expr& streams) {
  const Statement& it = code_.body[statement];
  Typed& value = values_[statement];
  switch (it.opcode) {
    case Opcode::kConstant:
      value = arithmetic_.Constant(it.bits, it.type);
      break;
    case Opcode::kIndex:
      value = Iota(it.type, it.index, it.lane_stride, IsPiecewise(it));
      break;
    case Opcode::kNonNegative:
      value = HasShortStride(it)
                  ? NonNegative(it.index, it.lane_stride, IsPiecewise(it))
                  : arithmetic_.Apply(PointwiseOp::kLe,
                                      arithmetic_.Constant(0, DType::kI64),
                                      Iota(DType::kI64, it.index,
                                           it.lane_stride, IsPiecewise(it)));
      break;
    case Opcode::kLoad:
      value = Load(it);
      break;
    case Opcode::kStore:
      it.write == Write::kFirst ? Store(it, streams) : Update(it);
      break;
    case Opcode::kCheck:
      AddCheck(it);
      break;
    default:
      value = Pointwise(it);
  }
}

Typed Translator::Iota(DType type, const Expr& first, const Expr& stride,
                       bool by_vectors) {
  return Count(FindIota(builder_.isa(), type), type, first, stride, by_vectors);
}

Typed Translator::NonNegative(const Expr& first, const Expr& stride,
                              bool by_vectors) {
  return Count(FindNonNegative(builder_.isa()), DType::kBool, first, stride,
               by_vectors);
}

Typed Translator::Count(AccessPrimitive* primitive, DType type,
                        const Expr& first, const Expr& stride,
                        bool by_vectors) {
  const Index index = builder_.indices().AddIndex(first, by_vectors);
  const Shape shape = {index.per_line, stride != 0 || by_vectors};
  const int value = builder_.Result(ValueBytes(type), shape);
  builder_.Add(Transfer{.primitive = primitive,
                        .place = {.index = index},
                        .stride = builder_.indices().AddScalar(stride),
                        .shape = shape,
                        .value = value,
                        .is_pure = true});
  return {value, type};
}

Typed Translator::Pointwise(const Statement& statement) {
  std::vector<Typed> operands;
  for (const int operand : statement.operands)
    operands.push_back(values_[operand]);
  return IsClamp(code_, statement)
             ? arithmetic_.Clamp(statement.op, operands[0], operands[1])
             : arithmetic_.Apply(statement.op, statement.type, operands);
}

// All of a transfer but its primitive and its value.
Transfer Translator::Address(const Statement& access) {
  Transfer transfer = {
      .stride = builder_.indices().AddScalar(access.lane_stride),
      .takes_offset = Varies(access.offset),
      .takes_mask = Varies(access.mask)};
  bool by_vectors = IsPiecewise(access);
  const auto use = [&](int statement) {
    if (statement == kNone) return kNone;
    const Shape shape = builder_.ShapeOf(values_[statement].value);
    transfer.shape = transfer.shape | shape;
    by_vectors |= shape.varies && !Varies(statement);
    return values_[statement].value;
  };
  transfer.offset = use(access.offset);
  transfer.mask = use(access.mask);
  transfer.place = {
      .buffer = access.buffer,
      .bytes = ByteSize(access.type),
      .index = builder_.indices().AddIndex(access.index, by_vectors)};
  transfer.shape =
      transfer.shape | Shape{transfer.place.index.per_line,
                             access.lane_stride != 0 || by_vectors};
  return transfer;
}

AccessPattern Translator::PatternOf(const Statement& access) const {
  const int64_t stride = access.lane_stride.AsConstant().value_or(-1);
  return {.bytes = ByteSize(access.type),
          .stride = stride >= 0 && stride <= 2
                        ? static_cast<AccessPattern::Stride>(stride)
                        : AccessPattern::Stride::kAny,
          .offset_bytes = Varies(access.offset)
                              ? ByteSize(code_.body[access.offset].type)
                              : 0,
          .has_mask = Varies(access.mask)};
}

Typed Translator::Load(const Statement& load) {
  Transfer transfer = Address(load);
  transfer.is_pure = true;
  if (load.loads_nibbles()) {
    transfer.primitive = FindNibbleLoad(builder_.isa());
    transfer.value = builder_.Result(4, transfer.shape);
    builder_.Add(transfer);
    return {transfer.value, load.type, DType::kI32};
  }
  transfer.primitive = FindLoad(builder_.isa(), PatternOf(load));
  transfer.value = builder_.Result(transfer.place.bytes, transfer.shape);
  // A store could change the elements before their last use.
  if (!kernel_.arguments[load.buffer].written) {
    transfer.is_located = IsPlain(transfer, load);
    transfer.may_locate = load.lane_stride == 1 && !transfer.takes_offset &&
                          !transfer.takes_mask &&
                          !transfer.place.index.by_vectors;
  }
  builder_.Add(transfer);
  if (transfer.is_located) builder_.Add(Locate{transfer.value, transfer.place});
  return arithmetic_.FromStored(transfer.value, load.type);
}

void Translator::Store(const Statement& store, const Expr& streams) {
  Transfer transfer = Address(store);
  transfer.primitive = FindStore(builder_.isa(), PatternOf(store));
  transfer.value = arithmetic_.AsStored(values_[store.operands[0]]);
  if (streams != 0) transfer.streams = builder_.indices().AddScalar(streams);
  if (IsPlain(transfer, store) && streams == 0) {
    transfer.is_located = builder_.Redirect(
        transfer.value, transfer.place, kernel_.arguments[store.buffer].read);
  } else if (IsPlain(transfer, store) && ByteSize(store.type) == 4) {
    transfer.value =
        builder_.Stream(transfer.value, transfer.place, transfer.streams);
    transfer.is_located = true;
  }
  builder_.Add(transfer);
}

void Translator::Update(const Statement& store) {
  Transfer transfer = Address(store);
  transfer.primitive = FindUpdate(builder_.isa(), store.op, store.type);
  transfer.value = arithmetic_.AsStored(values_[store.operands[0]]);
  if (transfer.takes_offset) {
    transfer.offset =
        arithmetic_.Convert(values_[store.offset], DType::kI64).value;
  }
  transfer.shape = builder_.whole();
  transfer.is_ordered = true;
  builder_.Add(transfer);
}

void Translator::AddCheck(const Statement& check) {
  Check operation = {check.check, values_[check.operands[0]].value};
  for (size_t i = 1; i < check.operands.size(); ++i) {
    const Typed& axis = values_[check.operands[i]];
    operation.axes.push_back(
        axis.held == DType::kI32
            ? axis.value
            : arithmetic_.Convert(axis, DType::kI64).value);
  }
  builder_.Add(std::move(operation));
}

}  // namespace ferrite::cpu::prebuilt
