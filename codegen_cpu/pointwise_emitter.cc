#include "ferrite/codegen_cpu/pointwise_emitter.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen_cpu/choices.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu {
namespace {

using absl::StrCat;
using absl::Substitute;

}  // namespace

std::string PointwiseEmitter::Index(const Expr& index) const {
  return EmitIndex(index, ranges_);
}

std::string PointwiseEmitter::Line(int value, bool in_vector_loop) const {
  const Statement& statement = code_.body[value];
  switch (statement.opcode) {
    case Opcode::kStore:
      return statement.write == Write::kFirst ? Store(statement)
                                              : Update(statement);
    case Opcode::kYield:
      return Substitute("port.Put(at, i2, $0);",
                        ValueName(statement.operands[0]));
    case Opcode::kCheck:
      return Substitute("faults.Check($0, $1$2);",
                        in_vector_loop ? "at" : "Whole<1>()", statement.check,
                        EmitMoreOperands(statement));
    default:
      return EmitDefinition(value, Value(statement));
  }
}

std::string PointwiseEmitter::Value(const Statement& statement) const {
  const auto lanes = [&](DType type) {
    return Substitute("Iota<$0>(at, $1, $2)", TypeName(type),
                      Index(statement.index), Index(statement.lane_stride));
  };
  switch (statement.opcode) {
    case Opcode::kConstant:
      return EmitConstant(statement);
    case Opcode::kIndex:
      return statement.varies
                 ? lanes(statement.type)
                 : Substitute("Splat<$0>($1)", TypeName(statement.type),
                              Index(statement.index));
    case Opcode::kNonNegative:
      if (!statement.varies)
        return Substitute("Splat<Bool>($0 >= 0)", Index(statement.index));
      if (HasShortStride(statement))
        return Substitute("NonNegative(at, $0, $1)", Index(statement.index),
                          Index(statement.lane_stride));
      return Substitute("Le(Splat<I64>(0), $0)", lanes(DType::kI64));
    case Opcode::kLoad:
      return Load(statement);
    case Opcode::kGiven:
      if (statement.bits == kWeightedMean) return "port.Get(at, i2)";
      if (statement.bits == kOtherDot) return "port.other.Get(at, i2)";
      return Substitute(
          "Splat<$0>(port.softmax->$1)", TypeName(statement.type),
          statement.bits == kGreatestScore ? "greatest" : "total");
    default:
      return Pointwise(statement);
  }
}

std::string PointwiseEmitter::Pointwise(const Statement& statement) const {
  if (!IsClamp(code_, statement)) return EmitPointwise(statement);
  return Substitute(
      "$0($1, $2)", statement.op == PointwiseOp::kMax ? "AtLeast" : "AtMost",
      ValueName(statement.operands[0]), ValueName(statement.operands[1]));
}

std::string PointwiseEmitter::Load(const Statement& load) const {
  const bool affine = !Varies(load.offset);
  const bool lane_mask = Varies(load.mask);
  const auto call = [&](const char* function, const std::string& more = "") {
    return Substitute("$0<$1>(at, $2$3$4)", function, TypeName(load.type),
                      Address(load), more,
                      lane_mask ? StrCat(", ", ValueName(load.mask)) : "");
  };
  std::string text;
  if (load.loads_nibbles()) {
    text = Substitute("LoadNibbles<$0>(at, $1, $2)", TypeName(load.type),
                      BufferName(load.buffer), Index(load.index));
  } else if (!load.varies) {
    text =
        Substitute("LoadUniform<$0>($1)", TypeName(load.type), Address(load));
  } else if (affine && load.lane_stride == 1) {
    text = call(lane_mask ? "LoadMasked" : "Load");
  } else if (affine && !lane_mask && load.lane_stride == -1) {
    text = call("LoadReversed");
  } else if (affine && load.lane_stride == 2) {
    text = call("LoadEveryOther");
  } else {
    text = call("Gather", StrCat(", ", LaneOffsets(load)));
  }
  if (load.mask == kNone || lane_mask) return text;
  return Substitute("LoadIf($0, [&]() FERRITE_LAMBDA { return $1; })",
                    Condition(load.mask), text);
}

std::string PointwiseEmitter::Condition(int mask) const {
  const std::optional<std::vector<int>> bounds = BoundsOf(code_, mask);
  if (!bounds) return Substitute("Scalar($0)", ValueName(mask));
  return absl::StrJoin(*bounds, " && ", [&](std::string* out, int bound) {
    absl::StrAppend(out, Index(code_.body[bound].index), " >= 0");
  });
}

std::string PointwiseEmitter::Store(const Statement& store) const {
  const std::string value = ValueName(store.operands[0]);
  if (Varies(store.offset))
    return Substitute("StoreScattered(at, $0, $1, $2);", Address(store),
                      LaneOffsets(store), value);
  if (store.lane_stride == 0)
    return Substitute("StoreUniform($0, $1);", Address(store), value);
  if (store.lane_stride == 1)
    return Substitute("Store(at, $0, $1);", Address(store), value);
  return Substitute("StoreStrided(at, $0, $1, $2);", Address(store),
                    Index(store.lane_stride), value);
}

std::string PointwiseEmitter::Update(const Statement& store) const {
  const auto combined = [&](const std::string& old, const std::string& value) {
    return store.op == kOverwrite
               ? value
               : Substitute("$0($1, $2)", OperationName(store.op), old, value);
  };
  const std::string value = ValueName(store.operands[0]);
  const std::string mask =
      store.mask == kNone ? "Splat<Bool>(true)" : ValueName(store.mask);
  if (store.lane_stride == 1 && !Varies(store.offset) && !Varies(store.mask)) {
    const std::string old =
        Substitute("Load<$0>(at, $1)", TypeName(store.type), Address(store));
    return Substitute("if (Scalar($0)) Store(at, $1, $2);", mask,
                      Address(store), combined(old, value));
  }
  return Substitute(
      "Scatter(at, $0, $1, $2, $3, [](auto old, auto value) FERRITE_LAMBDA { "
      "return $4; });",
      Address(store), LaneOffsets(store), mask, value,
      combined("old", "value"));
}

std::string PointwiseEmitter::Address(const Statement& access) const {
  std::string index = Index(access.index);
  if (access.offset != kNone && !Varies(access.offset))
    absl::StrAppend(&index, " + Scalar(", ValueName(access.offset), ")");
  return Substitute("&$0[$1]", BufferName(access.buffer), index);
}

// Where each lane's element is, counted from its Address.
std::string PointwiseEmitter::LaneOffsets(const Statement& access) const {
  const bool indirect = Varies(access.offset);
  if (indirect && access.lane_stride == 0) return ValueName(access.offset);
  const std::optional<int64_t> stride = access.lane_stride.AsConstant();
  const bool near =
      !indirect && stride.has_value() && std::abs(*stride) < INT32_MAX / lanes_;
  const std::string type = TypeName(near ? DType::kI32 : DType::kI64);
  std::string steps =
      Substitute("Iota<$0>(at, 0, $1)", type, Index(access.lane_stride));
  if (!indirect) return steps;
  return Substitute("$0 + Cast<$1>($2)", steps, type, ValueName(access.offset));
}

}  // namespace ferrite::cpu
