#include "ferrite/scheduler/nest/verifier.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// What is wrong, if anything.
using Flaw = std::optional<std::string_view>;

bool HasValue(const Instruction& it) {
  return !it.has_effect() && !it.combines();
}

bool IsIndexType(DType type) {
  return type == DType::kI32 || type == DType::kI64;
}

Flaw FlawOf(const Loops& loops) {
  if (loops.parallel < 0 || loops.parallel > loops.size())
    return "there are more parallel loops than loops";
  for (int loop = 0; loop < loops.size(); ++loop) {
    if (VariablesOf(loops.extents[loop]) >> std::min(loop, loops.parallel) != 0)
      return "an extent uses a variable that is not of an outer parallel loop";
  }
  if (loops.has_strip() && loops.size() != loops.parallel + 1)
    return "a strip needs exactly one reduced loop";
  return std::nullopt;
}

class InstructionChecker {
 public:
  InstructionChecker(const Nest& nest, int position,
                     std::span<const Buffer> buffers)
      : nest_(nest),
        position_(position),
        it_(nest.body[position]),
        buffers_(buffers),
        reduced_(nest.loops.size() - nest.loops.parallel) {}

  Flaw Check() const {
    bool is_ordered = true;
    it_.ForEachInput(
        [&](int input) { is_ordered &= input >= 0 && input < position_; });
    if (!is_ordered) return "it uses a value that does not come before it";
    if (VariablesOf(it_.index) >> nest_.loops.size() != 0)
      return "it uses the variable of no loop";
    if (it_.opcode == Opcode::kResult) return CheckReader(Opcode::kReduce);
    if (it_.opcode == Opcode::kPrefix) return CheckReader(Opcode::kScan);
    bool has_values = true;
    it_.ForEachInput(
        [&](int input) { has_values &= HasValue(nest_.body[input]); });
    if (!has_values) return "it uses an instruction that has no value";
    return it_.is_access() ? CheckAccess() : CheckOperation();
  }

 private:
  static Flaw Unless(bool holds, std::string_view flaw) {
    return holds ? Flaw() : flaw;
  }

  int arity() const { return static_cast<int>(it_.operands.size()); }
  DType TypeOf(int operand) const {
    return nest_.body[it_.operands[operand]].type;
  }

  Flaw CheckReader(Opcode source) const {
    if (arity() != 1 || nest_.body[it_.operands[0]].opcode != source)
      return "it reads the wrong kind of instruction";
    const Instruction& from = nest_.body[it_.operands[0]];
    const uint64_t count = source == Opcode::kScan
                               ? from.operands.size()
                               : Info(from.combiner).results;
    return Unless(
        (it_.bits < count || it_.looks_back()) && it_.scope == from.scope,
        "there is no such result");
  }

  Flaw CheckAccess() const {
    if (it_.buffer < 0 || it_.buffer >= std::ssize(buffers_))
      return "there is no such buffer";
    const Buffer& buffer = buffers_[it_.buffer];
    if (ComponentType(it_.type) != ComponentType(buffer.type.dtype))
      return "its type is not its buffer's";
    if (it_.mask != kNone && nest_.body[it_.mask].type != DType::kBool)
      return "its mask is not a bool";
    if (it_.offset != kNone && !IsIndexType(nest_.body[it_.offset].type))
      return "its offset is not an index";
    if (it_.opcode == Opcode::kLoad) return std::nullopt;
    if (!buffer.is_temporary() && buffer.kind != Buffer::Kind::kOutput)
      return "it writes an input or a constant";
    if (it_.write == Write::kInOrder && reduced_ != 1)
      return "it needs exactly one reduced loop";
    return Unless(nest_.is_opaque() || (arity() == 1 && TypeOf(0) == it_.type),
                  "it stores no value of its type");
  }

  Flaw CheckPointwise() const {
    if (arity() != Info(it_.op).arity)
      return "it has the wrong number of operands";
    const bool selects = it_.op == PointwiseOp::kSelect;
    if (selects && TypeOf(0) != DType::kBool)
      return "its condition is not a bool";
    const DType type = TypeOf(arity() - 1);
    for (int i = selects; i < arity(); ++i) {
      if (TypeOf(i) != type) return "its operands differ in type";
    }
    if (it_.op == PointwiseOp::kCast || it_.op == PointwiseOp::kBitcast)
      return std::nullopt;
    return Unless(it_.type == (IsComparison(it_.op) ? DType::kBool : type),
                  "its type does not follow from its operands");
  }

  Flaw CheckOperation() const {
    switch (it_.opcode) {
      case Opcode::kConstant:
        return std::nullopt;
      case Opcode::kIndex:
        return Unless(IsIndexType(it_.type), "it is not an i32 or an i64");
      case Opcode::kNonNegative:
        return Unless(it_.type == DType::kBool, "it is not a bool");
      case Opcode::kPointwise:
        return CheckPointwise();
      case Opcode::kCheck:
        return Unless(arity() % 2 == 1 && TypeOf(0) == DType::kBool,
                      "it needs a condition, and extents in pairs");
      case Opcode::kReduce:
        if (reduced_ < (it_.scope == Scope::kGroup ? 2 : 1))
          return "it has too few reduced loops";
        return Unless(
            arity() == 1 + IsArgCombiner(it_.combiner) && TypeOf(0) == it_.type,
            "its operands do not suit its combiner");
      case Opcode::kScan:
        return Unless(reduced_ == 1, "it needs exactly one reduced loop");
      case Opcode::kDot:
        return Unless(reduced_ > 0 && arity() == 2 && TypeOf(0) == TypeOf(1),
                      "it needs a reduced loop, and two operands of one type");
      case Opcode::kRowSum:
        return Unless(reduced_ > 0 && arity() == 1 && TypeOf(0) == it_.type,
                      "it needs a reduced loop, and an operand of its type");
      case Opcode::kAttend:
        return Unless(reduced_ == 2 && arity() >= 2,
                      "it needs two reduced loops, scores and values");
      default:
        return "only kernels have such instructions";
    }
  }

  const Nest& nest_;
  const int position_;
  const Instruction& it_;
  const std::span<const Buffer> buffers_;
  const int reduced_;
};

absl::Status Broken(const Nest& nest, const auto&... flaw) {
  return absl::InternalError(absl::StrCat(flaw..., ", in\n", ToString(nest)));
}

}  // namespace

absl::Status Verify(const Nest& nest, std::span<const Buffer> buffers) {
  if (const Flaw flaw = FlawOf(nest.loops)) return Broken(nest, *flaw);
  for (int position = 0; position < std::ssize(nest.body); ++position) {
    if (const Flaw flaw = InstructionChecker(nest, position, buffers).Check())
      return Broken(nest, "instruction ", position, ": ", *flaw);
  }
  // A nest has the form of the first of its instructions that has any.
  const Form form = FormOf(nest);
  for (const Instruction& instruction : nest.body) {
    const Form own = FormOf({.body = {instruction}});
    if (own != Form::kPlain && own != form)
      return Broken(nest, "it has two forms");
  }
  return absl::OkStatus();
}

absl::Status Verify(std::span<const Nest* const> nests,
                    std::span<const Buffer> buffers,
                    std::span<const Versions> states) {
  std::vector<bool> is_written(buffers.size());
  for (const Versions& state : states) {
    for (const int version : state.buffers) is_written[version] = true;
  }
  for (const Nest* nest : nests) {
    FERRITE_RETURN_IF_ERROR(Verify(*nest, buffers));
    for (const int id : BuffersOf(*nest, Opcode::kLoad)) {
      // No nest is made to fill an empty one.
      if (buffers[id].is_temporary() && !is_written[id] &&
          Product(buffers[id].type.shape) != 0)
        return Broken(*nest, "b", id, " is read before it is written");
    }
    for (const int id : BuffersOf(*nest, Opcode::kStore)) is_written[id] = true;
  }
  return absl::OkStatus();
}

}  // namespace ferrite
