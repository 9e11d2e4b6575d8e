// Branches and loops.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/loop_builder.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/sequences.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// A loop is unrolled only if it reads a sequence that it carries.
constexpr int64_t kMostUnrolled = 1024;

// Exporters write the count of a loop that has none as a number beyond this.
constexpr int64_t kEndless = int64_t{1} << 60;

// 1 or 0, if it follows from sizes.
absl::StatusOr<std::optional<Expr>> Truth(Var condition) {
  if (condition.dtype() != DType::kBool || Product(condition.shape()) != 1)
    return Invalid("the condition must be one bool, not ",
                   ToString(condition.type()));
  const std::vector<std::optional<Expr>> elements =
      condition.tracer().Deduce(condition);
  FERRITE_RETURN_IF_ERROR(condition.tracer().status());
  return elements[0];
}

bool AreAlike(const Item& a, const Item& b) {
  const Var *first = std::get_if<Var>(&a), *second = std::get_if<Var>(&b);
  return first != nullptr && second != nullptr &&
         first->rank() == second->rank();
}

// One `if` for both branches. Empty if no graph can have the results of both.
absl::StatusOr<std::optional<std::vector<Var>>> Branch(Call& call,
                                                       Var condition,
                                                       const Body& if_true,
                                                       const Body& if_false) {
  Tracer yes("then", call.tracer()), no("else", call.tracer());
  FERRITE_ASSIGN_OR_RETURN(const Items first, call.Inline(if_true, {}, yes));
  for (const Var operand : yes.captured()) no.Capture(operand);
  FERRITE_ASSIGN_OR_RETURN(const Items second, call.Inline(if_false, {}, no));
  if (!std::ranges::equal(first, second, AreAlike)) return std::nullopt;
  std::vector<Operand> operands = {condition};
  for (const Var operand : no.captured()) {
    yes.Capture(operand);
    operands.emplace_back(operand);
  }
  return call.tracer().Apply("if", operands,
                             {{"then", yes.Finish(*AsTensors(first))},
                              {"else", no.Finish(*AsTensors(second))}});
}

absl::StatusOr<Results> If(Call& call) {
  Tracer& tracer = call.tracer();
  FERRITE_ASSIGN_OR_RETURN(const Body* if_true, call.Subgraph("then_branch"));
  FERRITE_ASSIGN_OR_RETURN(const Body* if_false, call.Subgraph("else_branch"));
  FERRITE_ASSIGN_OR_RETURN(std::optional<Expr> truth, Truth(call[0]));
  if (!truth || !truth->is_constant()) {
    const Var condition = truth ? tracer.Full(*truth, DType::kBool) : call[0];
    FERRITE_ASSIGN_OR_RETURN(const auto results,
                             Branch(call, condition, *if_true, *if_false));
    if (results) return *results;
    // Exporters write this for a squeeze, whose extent is then as good as
    // always 1.
    if (!truth || tracer.DependsOnData(*truth))
      return tracer.NotKnown(
          call[0],
          "the branches differ in rank or structure, so the condition");
    const int64_t assumed = tracer.Example(*truth).value_or(1);
    tracer.RequireEqual(*truth, assumed,
                        absl::StrCat("the branches of an If differ in rank, "
                                     "and the model was imported for the ",
                                     assumed == 1 ? "first" : "second"));
    truth = assumed;
  }
  return call.Inline(*truth == 1 ? *if_true : *if_false, {}, tracer);
}

// The parts of a Loop.
struct LoopNode {
  // Returns the condition, the carried values and the stacked ones.
  absl::StatusOr<Items> Iterate(Tracer& tracer, const Expr& index,
                                Items carried) const {
    const size_t least = 1 + carried.size();
    carried.insert(carried.begin(), {tracer.Sizes({index}, {}),
                                     tracer.Full(true, DType::kBool)});
    FERRITE_ASSIGN_OR_RETURN(Items outputs, call.Inline(body, carried, tracer));
    if (outputs.size() < least || !std::holds_alternative<Var>(outputs[0]))
      return Invalid(
          "the body must return a condition and all that it carries");
    return outputs;
  }

  Call& call;
  const Body& body;
  std::optional<Expr> count;
  std::optional<Var> condition;
  Items first;
};

absl::StatusOr<Results> Unroll(const LoopNode& loop) {
  Tracer& tracer = loop.call.tracer();
  Items state = loop.first;
  std::optional<Var> condition = loop.condition;
  std::vector<std::vector<Var>> rows;
  for (int64_t i = 0; loop.count != i; ++i) {
    FERRITE_ASSIGN_OR_RETURN(const std::optional<Expr> truth,
                             condition ? Truth(*condition) : Expr(1));
    if (truth == 0) break;
    if (truth != 1)
      return tracer.NotKnown(
          *condition, "it reads a sequence that it carries, so its condition");
    if (i == kMostUnrolled)
      return Unsupported("it reads a sequence that it carries, so over ",
                         kMostUnrolled, " iterations are not supported");
    FERRITE_ASSIGN_OR_RETURN(const Items outputs,
                             loop.Iterate(tracer, i, state));
    if (condition) condition = std::get<Var>(outputs[0]);
    std::copy_n(outputs.begin() + 1, state.size(), state.begin());
    FERRITE_ASSIGN_OR_RETURN(
        const std::vector<Var> stacked,
        AsTensors(std::span(outputs).subspan(1 + state.size())));
    rows.resize(stacked.size());
    for (size_t k = 0; k < rows.size(); ++k) rows[k].push_back(stacked[k]);
  }
  for (const std::vector<Var>& slices : rows)
    state.emplace_back(Stack(slices, 0));
  return state;
}

// A carried sequence must get one more element in each iteration, and nothing
// else. It then becomes a stack.
absl::StatusOr<Results> Roll(const LoopNode& loop) {
  std::vector<Var> tensors;
  for (const Item& item : loop.first) {
    if (const auto* tensor = std::get_if<Var>(&item))
      tensors.push_back(*tensor);
  }
  const auto trace =
      [&](Tracer& body, const Expr& index,
          const std::vector<Var>& inputs) -> absl::StatusOr<Iteration> {
    Items state;
    auto input = inputs.begin();
    for (const Item& item : loop.first)
      state.push_back(std::holds_alternative<Var>(item)
                          ? Item(*input++)
                          : Sequence{.carried = state.size()});
    FERRITE_ASSIGN_OR_RETURN(const Items outputs,
                             loop.Iterate(body, index, state));
    Iteration next;
    if (loop.condition) next.goes_on = std::get<Var>(outputs[0]);
    for (int i = 0; i + 1 < std::ssize(outputs); ++i) {
      const bool is_carried = i < std::ssize(state);
      if (!is_carried || std::holds_alternative<Var>(state[i])) {
        FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> tensor,
                                 AsTensors({&outputs[i + 1], 1}));
        (is_carried ? next.carried : next.stacked).push_back(tensor[0]);
        continue;
      }
      const auto* longer = std::get_if<Sequence>(&outputs[i + 1]);
      if (longer == nullptr || longer->carried != i ||
          longer->items.size() != 1)
        return Unsupported(
            "a carried sequence that does not grow by one element is not "
            "supported");
      next.stacked.push_back(longer->items[0]);
    }
    return next;
  };
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<Var> results,
      AddLoop(loop.call.tracer(), loop.count, loop.condition, tensors, trace));
  Items items;
  auto carried = results.begin(), stacked = carried + std::ssize(tensors);
  for (const Item& item : loop.first) {
    const auto* start = std::get_if<Sequence>(&item);
    items.push_back(start ? Item(Followed(*start, *stacked++)) : *carried++);
  }
  items.insert(items.end(), stacked, results.end());
  return items;
}

absl::StatusOr<Results> Loop(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Body* body, call.Subgraph("body"));
  LoopNode loop = {call, *body};
  if (call.Has(0)) {
    const Var count = call[0].Cast(DType::kI64).Op("clamp", {0, kEndless});
    const std::vector<std::optional<Expr>> known =
        call.tracer().Deduce(call[0]);
    loop.count = known.size() == 1 && known[0]
                     ? Max(*known[0], 0)
                     : Product(call.tracer().ReadSizes(count, call.Stem(0)));
    if (loop.count->AsConstant() >= kEndless) loop.count.reset();
  }
  if (call.Has(1)) loop.condition = call[1];
  for (int i = 2; i < call.input_count(); ++i)
    loop.first.push_back(call.inputs()[i]);
  const bool has_only_tensors = AsTensors(loop.first).ok();
  if (has_only_tensors || !loop.count || !loop.count->is_constant()) {
    if (std::ranges::any_of(loop.first,
                            [](const Item& item) { return item.index() == 0; }))
      return Unsupported(
          "a carried optional value that starts empty is not supported");
    return Roll(loop);
  }
  return Unroll(loop);
}

// An attribute with an entry for each of `count` inputs or outputs.
absl::StatusOr<std::vector<int64_t>> ForEach(Call& call, std::string_view name,
                                             size_t count) {
  std::vector<int64_t> list = call.Ints(name, std::vector<int64_t>(count));
  if (list.size() != count)
    return Invalid(Quote(name), " must have length ", count);
  return list;
}

Var Directed(Var sequence, int64_t is_backward) {
  return is_backward != 0 ? sequence.Op("flip", {}, {{"axis", 0}}) : sequence;
}

absl::StatusOr<Results> Scan(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Body* body, call.Subgraph("body"));
  const int scanned = call.Count("num_scan_inputs");
  const int carried = call.input_count() - scanned;
  if (carried < 0)
    return Invalid("'num_scan_inputs' exceeds the number of inputs");
  FERRITE_ASSIGN_OR_RETURN(const auto axes,
                           ForEach(call, "scan_input_axes", scanned));
  FERRITE_ASSIGN_OR_RETURN(const auto backward,
                           ForEach(call, "scan_input_directions", scanned));
  std::vector<Var> state, sequences;
  for (int i = 0; i < carried; ++i) state.push_back(call[i]);
  for (int i = 0; i < scanned; ++i) {
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             Axis(axes[i], call[carried + i].rank()));
    sequences.push_back(
        Directed(call[carried + i].MoveAxis(axis, 0), backward[i]));
    call.tracer().RequireEqual(sequences[i].dim(0), sequences[0].dim(0),
                               "the scanned inputs must have one length");
  }
  const auto trace =
      [&](Tracer& inner, const Expr& index,
          const std::vector<Var>& old) -> absl::StatusOr<Iteration> {
    Items inputs(old.begin(), old.end());
    for (const Var sequence : sequences)
      inputs.emplace_back(SliceAt(inner, sequence, 0, index));
    FERRITE_ASSIGN_OR_RETURN(const Items items,
                             call.Inline(*body, inputs, inner));
    FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> outputs, AsTensors(items));
    if (outputs.size() < carried)
      return Invalid("the body must return its whole state");
    return Iteration{{},
                     {outputs.begin(), outputs.begin() + carried},
                     {outputs.begin() + carried, outputs.end()}};
  };
  FERRITE_ASSIGN_OR_RETURN(
      std::vector<Var> results,
      AddLoop(call.tracer(), sequences[0].dim(0), {}, state, trace));
  const size_t count = results.size() - carried;
  FERRITE_ASSIGN_OR_RETURN(const auto output_axes,
                           ForEach(call, "scan_output_axes", count));
  FERRITE_ASSIGN_OR_RETURN(const auto prepends,
                           ForEach(call, "scan_output_directions", count));
  for (size_t i = 0; i < count; ++i) {
    Var& stack = results[carried + i];
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             Axis(output_axes[i], stack.rank()));
    stack = Directed(stack, prepends[i]).MoveAxis(0, axis);
  }
  return results;
}

}  // namespace

Operators ControlFlowOperators() {
  return {
      {"If", 1, "b", If},
      {"Loop", 1, "|iba*", Loop},
      {"Scan", 9, "t*", Scan},
  };
}

}  // namespace ferrite::onnx
