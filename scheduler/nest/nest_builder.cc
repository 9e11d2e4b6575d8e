#include "ferrite/scheduler/nest/nest_builder.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/nest/exact_indices.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

Op OperationOf(Atom::Kind kind) {
  if (kind == Atom::Kind::kFloorDiv) return Op::kFloorDiv;
  if (kind == Atom::Kind::kMod) return Op::kMod;
  return kind == Atom::Kind::kMin ? Op::kMin : Op::kMax;
}

// The value of an index, or of an i64 too small to widen one.
std::optional<Expr> AsIndex(const Instruction& instruction) {
  constexpr int64_t kSmall = 1 << 20;
  if (instruction.opcode == Opcode::kIndex) return instruction.index;
  const auto value = static_cast<int64_t>(instruction.bits);
  if (instruction.opcode != Opcode::kConstant ||
      instruction.type != DType::kI64 || value < -kSmall || value > kSmall)
    return std::nullopt;
  return value;
}

// The same through sums and differences, as of two positions.
std::optional<Expr> AsSumOfIndices(std::span<const Instruction> body, int value,
                                   int depth = 3) {
  const Instruction& step = body[value];
  if (step.opcode != Opcode::kPointwise) return AsIndex(step);
  if (step.type != DType::kI64 || depth == 0 ||
      (step.op != Op::kAdd && step.op != Op::kSub))
    return std::nullopt;
  const std::optional<Expr> a = AsSumOfIndices(body, step.operands[0],
                                               depth - 1),
                            b = AsSumOfIndices(body, step.operands[1],
                                               depth - 1);
  if (!a || !b) return std::nullopt;
  return step.op == Op::kAdd ? *a + *b : *a - *b;
}

}  // namespace

NestBuilder::NestBuilder(Loops loops)
    : loops_(std::move(loops)), ranges_(loops_.ranges()) {}

int NestBuilder::Add(Instruction instruction) {
  if (!instruction.index.is_constant() &&
      !simple_.contains(instruction.index)) {
    instruction.index = ranges_.Simplify(instruction.index);
    simple_.insert(instruction.index);
  }
  if (const std::optional<int> folded = Fold(instruction)) return *folded;
  const auto [entry, is_new] = known_.try_emplace(instruction, body_.size());
  if (is_new) body_.push_back(std::move(instruction));
  return entry->second;
}

std::optional<int> NestBuilder::Fold(Instruction& instruction) {
  const Expr& index = instruction.index;
  switch (instruction.opcode) {
    case Opcode::kIndex:
      if (!index.is_constant()) break;
      return Constant(index.constant_term(), instruction.type);
    case Opcode::kNonNegative:
      if (ranges_.ProveNonNegative(index)) return Constant(true, DType::kBool);
      if (ranges_.ProveLess(index, 0)) return Constant(false, DType::kBool);
      break;
    case Opcode::kLoad:
      if (instruction.mask == kNone) break;
      if (const std::optional<bool> mask = AsConstantBool(instruction.mask)) {
        if (!*mask) return Constant(false, instruction.type);
        instruction.mask = kNone;
      }
      break;
    case Opcode::kStore:
      if (instruction.mask != kNone && AsConstantBool(instruction.mask) == true)
        instruction.mask = kNone;
      break;
    case Opcode::kCheck:
      if (AsConstantBool(instruction.operands[0]) != false) break;
      return instruction.operands[0];
    case Opcode::kPointwise:
      return FoldPointwise(instruction);
    default:
      break;
  }
  return std::nullopt;
}

// Only what lowering itself brings about; the graph is already simplified.
std::optional<int> NestBuilder::FoldPointwise(const Instruction& instruction) {
  const Operands& operands = instruction.operands;
  const Instruction& first = body_[operands[0]];
  const std::optional<bool> condition = AsConstantBool(operands[0]);
  switch (instruction.op) {
    case Op::kCast:
      if (first.type == instruction.type) return operands[0];
      if (instruction.type == DType::kI64) {
        if (const auto index = TruncatedIndex(body_, operands[0], ranges_))
          return Index(*index, DType::kI64);
      }
      if (first.opcode == Opcode::kPointwise && first.op == Op::kSelect &&
          body_[first.operands[1]].opcode == Opcode::kConstant &&
          body_[first.operands[2]].opcode == Opcode::kConstant) {
        Operands choice = first.operands;
        for (const int i : {1, 2})
          choice[i] = Cast(choice[i], instruction.type);
        return Apply(Op::kSelect, std::move(choice));
      }
      // A Scalar would take a large u64 for a negative number.
      if (first.opcode != Opcode::kConstant || first.type == DType::kU64) break;
      return Constant(Decode(first.bits, first.type), instruction.type);
    case Op::kSelect:
      if (condition) return operands[*condition ? 1 : 2];
      // A masked load gives zero of its own accord.
      if (body_[operands[1]].opcode == Opcode::kLoad &&
          body_[operands[1]].mask == operands[0] &&
          body_[operands[2]].opcode == Opcode::kConstant &&
          body_[operands[2]].bits == 0)
        return operands[1];
      break;
    case Op::kAdd:
    case Op::kSub: {
      const std::optional<Expr> a = AsIndex(first),
                                b = AsIndex(body_[operands[1]]);
      // Only a shift, as `arange(n) + offset` makes.
      if (!a || !b || !b->is_constant()) break;
      return Index(instruction.op == Op::kAdd ? *a + *b : *a - *b,
                   instruction.type);
    }
    case Op::kLe:
    case Op::kLt: {
      const std::optional<Expr> a = AsSumOfIndices(body_, operands[0]),
                                b = AsSumOfIndices(body_, operands[1]);
      if (!a || !b) break;
      const Expr room = *b - *a - (instruction.op == Op::kLt ? 1 : 0);
      const bool is_distance = first.opcode == Opcode::kPointwise ||
                               body_[operands[1]].opcode == Opcode::kPointwise;
      if ((a->HasVariables() && b->HasVariables()) || is_distance ||
          ranges_.ProveNonNegative(room))
        return NonNegative(room);
      break;
    }
    case Op::kNot:
      if (condition) return Constant(!*condition, DType::kBool);
      break;
    case Op::kAnd:
      if (condition) return operands[*condition ? 1 : 0];
      if (const std::optional<bool> second = AsConstantBool(operands[1])) {
        return operands[*second ? 0 : 1];
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

std::optional<bool> NestBuilder::AsConstantBool(int value) const {
  const Instruction& source = body_[value];
  if (source.opcode != Opcode::kConstant || source.type != DType::kBool) {
    return std::nullopt;
  }
  return source.bits != 0;
}

int NestBuilder::Constant(Scalar value, DType type) {
  return Add(
      {.opcode = Opcode::kConstant, .type = type, .bits = Encode(value, type)});
}

int NestBuilder::Index(Expr index, DType type) {
  return Add(
      {.opcode = Opcode::kIndex, .type = type, .index = std::move(index)});
}

int NestBuilder::NonNegative(Expr index) {
  return Add({.opcode = Opcode::kNonNegative,
              .type = DType::kBool,
              .index = std::move(index)});
}

int NestBuilder::Cast(int value, DType type) {
  return Add({.opcode = Opcode::kPointwise,
              .type = type,
              .op = Op::kCast,
              .operands = {value}});
}

int NestBuilder::Apply(Op op, Operands operands) {
  const DType type =
      IsComparison(op) ? DType::kBool : body_[operands.back()].type;
  return Add({.opcode = Opcode::kPointwise,
              .type = type,
              .op = op,
              .operands = std::move(operands)});
}

int NestBuilder::Load(DType type, int buffer, Expr index) {
  return Add({.opcode = Opcode::kLoad,
              .type = type,
              .buffer = buffer,
              .index = std::move(index)});
}

int NestBuilder::Store(int buffer, Expr index, int value) {
  return Add({.opcode = Opcode::kStore,
              .type = body_[value].type,
              .operands = {value},
              .buffer = buffer,
              .index = std::move(index)});
}

int NestBuilder::Reduce(Combiner combiner, Operands operands) {
  const DType type = body_[operands[0]].type;
  return Add({.opcode = Opcode::kReduce,
              .type = type,
              .combiner = combiner,
              .operands = std::move(operands)});
}

int NestBuilder::Result(int reduction, int number) {
  const Instruction& source = body_[reduction];
  const bool is_position = number == 1 && IsArgCombiner(source.combiner);
  return Add(
      {.opcode = Opcode::kResult,
       .type = is_position ? body_[source.operands[1]].type : source.type,
       .scope = source.scope,
       .operands = {reduction},
       .bits = static_cast<uint64_t>(number)});
}

Operands NestBuilder::Scan(std::shared_ptr<const ScalarFunction> combine,
                           Operands operands) {
  const int scan = Add({.opcode = Opcode::kScan,
                        .type = body_[operands[0]].type,
                        .combine = std::move(combine),
                        .operands = operands});
  for (size_t part = 0; part < operands.size(); ++part) {
    operands[part] = Add({.opcode = Opcode::kPrefix,
                          .type = body_[operands[part]].type,
                          .operands = {scan},
                          .bits = part});
  }
  return operands;
}

Operands NestBuilder::Inline(const ScalarFunction& function,
                             Operands arguments) {
  Operands values = std::move(arguments);
  for (const ScalarFunction::Step& step : function.steps) {
    Instruction instruction = AsInstruction(step);
    instruction.UpdateInputs([&](int input) { return values[input]; });
    values.push_back(Add(std::move(instruction)));
  }
  Operands results;
  for (const int result : function.results) results.push_back(values[result]);
  return results;
}

int NestBuilder::Both(int a, int b) {
  if (a == kNone) return b;
  if (b == kNone) return a;
  return Apply(Op::kAnd, {a, b});
}

int NestBuilder::ExpandIndex(
    const Expr& index, DType type,
    absl::FunctionRef<std::optional<int>(const Expr&)> direct) {
  if (!index.HasVariables()) return Index(index, type);
  if (const std::optional<int> value = direct(index)) return *value;
  const auto expand = [&](const Expr& part) {
    return ExpandIndex(part, type, direct);
  };
  if (const Atom* atom = index.AsAtom()) {
    const Op op = OperationOf(atom->kind);
    const int lhs = expand(atom->lhs);
    const auto divisor =
        static_cast<uint64_t>(atom->rhs.AsConstant().value_or(0));
    if (op == Op::kFloorDiv && std::has_single_bit(divisor)) {
      return Apply(Op::kShiftRight, {lhs, expand(std::countr_zero(divisor))});
    }
    if (op == Op::kMod && std::has_single_bit(divisor)) {
      return Apply(Op::kAnd, {lhs, expand(atom->rhs - 1)});
    }
    return Apply(op, {lhs, expand(atom->rhs)});
  }
  // Later terms are the more complex, and what remains may well be direct.
  Term last = index.terms().back();
  if (const Expr part = Expr::FromTerms({last}); part != index) {
    return Apply(Op::kAdd, {expand(index - part), expand(part)});
  }
  const Expr factor = FromAtom(last.factors.back());
  last.factors.pop_back();
  return Apply(Op::kMul, {expand(factor), expand(Expr::FromTerms({last}))});
}

void NestBuilder::Append(const Nest& nest, std::span<const Expr> variables,
                         Rewriter rewrite) {
  std::vector<int> copies;
  copies.reserve(nest.body.size());
  body_.reserve(body_.size() + nest.body.size());
  known_.reserve(body_.capacity());
  const bool has_same_ranges = nest.loops.extents == loops_.extents;
  for (Instruction instruction : nest.body) {
    if (has_same_ranges && !instruction.index.is_constant())
      simple_.insert(instruction.index);
    bool complete = true;
    instruction.UpdateInputs([&](int input) {
      complete &= copies[input] != kNone;
      return copies[input];
    });
    instruction.index = instruction.index.Substitute(variables);
    const int position = static_cast<int>(copies.size());
    copies.push_back(complete ? rewrite(position, std::move(instruction))
                              : kNone);
  }
}

void NestBuilder::Append(const Nest& nest, std::span<const Expr> variables) {
  Append(nest, variables,
         [&](int, Instruction copy) { return Add(std::move(copy)); });
}

Nest NestBuilder::Finish(std::vector<int> nodes) && {
  return WithoutDeadCode(
      {std::move(loops_), std::move(body_), std::move(nodes)});
}

Nest WithoutDeadCode(Nest nest) {
  std::vector<Instruction> body = std::exchange(nest.body, {});
  std::vector<bool> live(body.size());
  for (size_t value = body.size(); value-- > 0;) {
    if (!live[value] && !body[value].has_effect()) continue;
    live[value] = true;
    body[value].ForEachInput([&](int input) { live[input] = true; });
  }
  nest.body.reserve(body.size());
  std::vector<int> positions(body.size());
  for (size_t value = 0; value < body.size(); ++value) {
    if (!live[value]) continue;
    positions[value] = static_cast<int>(nest.body.size());
    body[value].UpdateInputs([&](int input) { return positions[input]; });
    nest.body.push_back(std::move(body[value]));
  }
  return nest;
}

Nest Remap(const Nest& nest, Loops loops, std::span<const Expr> variables) {
  if (loops.extents == nest.loops.extents &&
      std::ranges::equal(variables, LoopVariables(loops.size()))) {
    return {std::move(loops), nest.body, nest.nodes};
  }
  NestBuilder builder(std::move(loops));
  builder.Append(nest, variables);
  return std::move(builder).Finish(nest.nodes);
}

Nest WithoutStores(const Nest& nest, absl::FunctionRef<bool(int)> drop) {
  if (std::ranges::none_of(BuffersOf(nest, Opcode::kStore), drop)) return nest;
  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int, Instruction copy) {
    const bool dropped = copy.opcode == Opcode::kStore && drop(copy.buffer);
    return dropped ? kNone : builder.Add(std::move(copy));
  });
  return std::move(builder).Finish(nest.nodes);
}

}  // namespace ferrite
