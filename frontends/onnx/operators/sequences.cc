// Sequences and optional values, whose structure is known on import.

#include "ferrite/frontends/onnx/operators/sequences.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<Sequence> Whole(const Call& call, int input = 0) {
  const auto& sequence = std::get<Sequence>(call.inputs()[input]);
  if (sequence.carried)
    return Unsupported(
        "reading a sequence that a loop of unknown length carries is not "
        "supported");
  return sequence;
}

// Its elements along a new first axis.
absl::StatusOr<Var> AsStack(const Sequence& sequence) {
  if (sequence.items.empty()) {
    if (sequence.stack) return *sequence.stack;
    return Invalid("the sequence is empty");
  }
  const Var last = Stack(sequence.items, 0);
  return sequence.stack
             ? last.tracer().Concat(std::array{*sequence.stack, last}, 0)
             : last;
}

// The constant position in `input`, counted from the front. It may be `most`.
absl::StatusOr<int64_t> Position(Call& call, int input,
                                 const Sequence& sequence, int64_t most) {
  if (sequence.stack || sequence.carried)
    return Unsupported(
        "changing a sequence of unknown length, but at its end, is not "
        "supported");
  FERRITE_ASSIGN_OR_RETURN(const int64_t given, call.Integer(input));
  const int64_t position =
      given < 0 ? given + std::ssize(sequence.items) : given;
  if (position < 0 || position > most)
    return Invalid("the sequence has no position ", given);
  return position;
}

Sequence SequenceEmpty(Call& call) {
  call.Ignore("dtype");
  return {};
}

Sequence SequenceConstruct(Call& call) {
  return {.items = *AsTensors(call.inputs())};
}

absl::StatusOr<Results> SequenceInsert(Call& call) {
  Sequence sequence = std::get<Sequence>(call.inputs()[0]);
  const int64_t end = std::ssize(sequence.items);
  FERRITE_ASSIGN_OR_RETURN(
      const int64_t position,
      call.Has(2) ? Position(call, 2, sequence, end) : end);
  sequence.items.insert(sequence.items.begin() + position, call[1]);
  return sequence;
}

absl::StatusOr<Results> SequenceErase(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Sequence sequence, Whole(call));
  if (!call.Has(1) && sequence.items.empty()) {
    FERRITE_ASSIGN_OR_RETURN(const Var stack, AsStack(sequence));
    return Sequence{stack.Narrow(0, 0, stack.dim(0) - 1)};
  }
  const int64_t last = std::ssize(sequence.items) - 1;
  FERRITE_ASSIGN_OR_RETURN(
      const int64_t position,
      call.Has(1) ? Position(call, 1, sequence, last) : last);
  sequence.items.erase(sequence.items.begin() + position);
  return sequence;
}

absl::StatusOr<Results> SequenceAt(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Sequence sequence, Whole(call));
  const Var index = call[1].Reshape({});
  const std::vector<std::optional<Expr>> known = call.tracer().Deduce(index);
  FERRITE_RETURN_IF_ERROR(call.tracer().status());
  if (!sequence.stack && known[0] && known[0]->is_constant()) {
    FERRITE_ASSIGN_OR_RETURN(
        const int64_t position,
        Position(call, 1, sequence, std::ssize(sequence.items) - 1));
    return sequence.items[position];
  }
  FERRITE_ASSIGN_OR_RETURN(const Var stack, AsStack(sequence));
  return known[0] ? stack.At(0, *known[0]) : stack.Take(0, index);
}

absl::StatusOr<Results> SequenceLength(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Sequence sequence, Whole(call));
  return call.tracer().Sizes({(sequence.stack ? sequence.stack->dim(0) : 0) +
                              std::ssize(sequence.items)},
                             {});
}

absl::StatusOr<Results> SplitToSequence(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(call.Int("axis", 0), x.rank()));
  const bool drops_axis = !call.Flag("keepdims", true) && !call.Has(1);
  FERRITE_ASSIGN_OR_RETURN(std::vector<Expr> lengths,
                           call.Has(1) ? call.Sizes(1) : std::vector<Expr>{1});
  if (!call.Has(1) || call[1].rank() == 0) {
    const Expr each = lengths[0];
    if (each.AsConstant().value_or(1) <= 0)
      return Invalid("the parts must not be empty");
    const Expr count = CeilDiv(x.dim(axis), each);
    if (count.AsConstant().value_or(kMostFoldedElements + 1) >
        kMostFoldedElements) {
      Shape shape = x.shape();
      call.tracer().RequireEqual(
          count * each, shape[axis],
          "a sequence of unknown length must have equal parts");
      shape[axis] = count;
      if (!drops_axis) shape.insert(shape.begin() + axis + 1, each);
      return Sequence{x.Reshape(shape).MoveAxis(axis, 0)};
    }
    lengths.assign(count.constant_term(), each);
    if (!lengths.empty()) lengths.back() = x.dim(axis) - each * (count - 1);
  }
  Sequence sequence;
  Expr start = 0;
  for (const Expr& length : lengths) {
    sequence.items.push_back(drops_axis ? x.At(axis, start)
                                        : x.Narrow(axis, start, length));
    start += length;
  }
  call.tracer().RequireEqual(
      start, x.dim(axis), "the lengths of a split must add up to the extent");
  return sequence;
}

absl::StatusOr<Results> ConcatFromSequence(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Sequence sequence, Whole(call));
  const bool stacks = call.Flag("new_axis");
  if (!stacks && !sequence.stack && !sequence.items.empty()) {
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             Axis(call.Int("axis"), sequence.items[0].rank()));
    return call.tracer().Concat(sequence.items, axis);
  }
  FERRITE_ASSIGN_OR_RETURN(const Var stack, AsStack(sequence));
  FERRITE_ASSIGN_OR_RETURN(
      const int axis, Axis(call.Int("axis"), stack.rank() - (stacks ? 0 : 1)));
  const Var moved = stack.MoveAxis(0, axis);
  return stacks
             ? moved
             : moved.Op("flatten", {}, {{"first", axis}, {"last", axis + 1}});
}

absl::StatusOr<Results> SequenceMap(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Body* body, call.Subgraph("body"));
  FERRITE_ASSIGN_OR_RETURN(const Sequence first, Whole(call));
  Items results(body->outputs.size(), Sequence());
  for (const Item& input : call.inputs()) {
    const auto* other = std::get_if<Sequence>(&input);
    if (other && (other->stack || other->carried))
      return Unsupported("a sequence of unknown length is not supported");
    if (other && other->items.size() != first.items.size())
      return Invalid("the sequences must have one length");
  }
  for (size_t i = 0; i < first.items.size(); ++i) {
    Items inputs = call.inputs();
    for (Item& input : inputs) {
      if (const auto* sequence = std::get_if<Sequence>(&input))
        input = Var(sequence->items[i]);
    }
    FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> outputs,
                             call.Inline(*body, inputs));
    for (size_t k = 0; k < outputs.size(); ++k)
      std::get<Sequence>(results[k]).items.push_back(outputs[k]);
  }
  return results;
}

Items Optional(Call& call) {
  call.Ignore("type");
  return {call.Has(0) ? call.inputs()[0] : Item()};
}

Var OptionalHasElement(Call& call) {
  return call.tracer().Full(call.Has(0), DType::kBool);
}

Items Same(Call& call) { return call.inputs(); }

}  // namespace

Sequence Followed(const Sequence& sequence, Var stack) {
  const absl::StatusOr<Var> start = AsStack(sequence);
  if (sequence.carried)
    stack.tracer().Fail(
        Unsupported("adding to one sequence in nested loops is not supported"));
  return {start.ok() ? stack.tracer().Concat(std::array{*start, stack}, 0)
                     : stack};
}

Operators SequenceOperators() {
  return {
      {"ConcatFromSequence", 11, "s", ConcatFromSequence},
      {"Identity", 1, "?a", Same},
      {"Optional", 15, "|a", Optional},
      {"OptionalGetElement", 15, "a", Same},
      {"OptionalHasElement", 15, "|a", OptionalHasElement},
      {"SequenceAt", 11, "si", SequenceAt},
      {"SequenceConstruct", 11, "T*", SequenceConstruct},
      {"SequenceEmpty", 11, "", SequenceEmpty},
      {"SequenceErase", 11, "s|i", SequenceErase},
      {"SequenceInsert", 11, "st|i", SequenceInsert},
      {"SequenceLength", 11, "s", SequenceLength},
      {"SequenceMap", 17, "s|a*", SequenceMap},
      {"SplitToSequence", 11, "t|i", SplitToSequence},
  };
}

}  // namespace ferrite::onnx
