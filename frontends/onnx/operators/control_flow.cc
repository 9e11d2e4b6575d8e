// Branches and loops, where their course is known on import.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/unrolling.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<const Body*> Subgraph(Call& call, std::string_view name) {
  const auto* body = call.Find<std::shared_ptr<const Body>>(name);
  if (body == nullptr) {
    return Invalid("the attribute ", Quote(name), " is missing");
  }
  return body->get();
}

absl::StatusOr<bool> Truth(Var condition) {
  if (condition.dtype() != DType::kBool || Product(condition.shape()) != 1) {
    return Invalid("the condition must be one bool, not ",
                   ToString(condition.type()));
  }
  const auto* tensor = std::get_if<std::shared_ptr<const Tensor>>(
      condition.tracer().Find(condition));
  if (tensor == nullptr) {
    return condition.tracer().NotKnown(condition, "the condition");
  }
  return (*tensor)->GetBits(0) != 0;
}

absl::StatusOr<Results> If(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Body* if_true, Subgraph(call, "then_branch"));
  FERRITE_ASSIGN_OR_RETURN(const Body* if_false, Subgraph(call, "else_branch"));
  FERRITE_ASSIGN_OR_RETURN(const bool condition, Truth(call[0]));
  return call.Inline(condition ? *if_true : *if_false, {});
}

// Runs a body that carries a state, and collects its other outputs.
class Iterations {
 public:
  Iterations(Call& call, const Body& body, std::vector<Var> state)
      : call_(call), body_(body), state_(std::move(state)) {}

  // The body's inputs are `before`, the state, and `after`.
  absl::Status Step(Inputs before, const Inputs& after) {
    before.insert(before.end(), state_.begin(), state_.end());
    before.insert(before.end(), after.begin(), after.end());
    FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> outputs,
                             call_.Inline(body_, before));
    if (outputs.size() < state_.size()) {
      return Invalid("the body must return its whole state");
    }
    std::copy_n(outputs.begin(), state_.size(), state_.begin());
    collected_.resize(outputs.size() - state_.size());
    for (size_t i = 0; i < collected_.size(); ++i) {
      collected_[i].push_back(outputs[state_.size() + i]);
    }
    return absl::OkStatus();
  }

  const std::vector<Var>& state() const { return state_; }
  // For each of the other outputs, its value in each step.
  const std::vector<std::vector<Var>>& collected() const { return collected_; }

 private:
  Call& call_;
  const Body& body_;
  std::vector<Var> state_;
  std::vector<std::vector<Var>> collected_;
};

absl::StatusOr<Results> Loop(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Body* body, Subgraph(call, "body"));
  FERRITE_ASSIGN_OR_RETURN(const int64_t limit,
                           call.Has(0) ? call.Integer(0) : kMostIterations + 1);
  Tracer& tracer = call.tracer();
  // The condition comes first in the state.
  std::vector<Var> state = {call.Has(1) ? call[1]
                                        : tracer.Full(true, DType::kBool)};
  for (int i = 2; i < call.input_count(); ++i) state.push_back(call[i]);
  Iterations loop(call, *body, std::move(state));
  for (int64_t i = 0; i < limit; ++i) {
    FERRITE_ASSIGN_OR_RETURN(const bool goes_on,
                             call.Has(1) ? Truth(loop.state()[0]) : true);
    if (!goes_on) break;
    if (i == kMostIterations) {
      return Unsupported("it is unrolled, so it must end within ",
                         kMostIterations, " iterations");
    }
    FERRITE_RETURN_IF_ERROR(loop.Step({tracer.Full(i, DType::kI64)}, {}));
  }
  std::vector<Var> results(loop.state().begin() + 1, loop.state().end());
  for (const std::vector<Var>& slices : loop.collected()) {
    results.push_back(Stack(slices, 0));
  }
  return results;
}

// An attribute with an entry for each of `count` inputs or outputs.
absl::StatusOr<std::vector<int64_t>> ForEach(Call& call, std::string_view name,
                                             size_t count) {
  std::vector<int64_t> list = call.Ints(name, std::vector<int64_t>(count));
  if (list.size() != count) {
    return Invalid(Quote(name), " must have length ", count);
  }
  return list;
}

absl::StatusOr<Results> Scan(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Body* body, Subgraph(call, "body"));
  const int scanned = call.Count("num_scan_inputs");
  const int carried = call.input_count() - scanned;
  if (carried < 0) {
    return Invalid("'num_scan_inputs' exceeds the number of inputs");
  }
  FERRITE_ASSIGN_OR_RETURN(const auto axes,
                           ForEach(call, "scan_input_axes", scanned));
  FERRITE_ASSIGN_OR_RETURN(const auto backward,
                           ForEach(call, "scan_input_directions", scanned));
  std::vector<Var> state, sequences;
  for (int i = 0; i < carried; ++i) state.push_back(call[i]);
  for (int i = 0; i < scanned; ++i) {
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             Axis(axes[i], call[carried + i].rank()));
    sequences.push_back(call[carried + i].MoveAxis(axis, 0));
    call.tracer().RequireEqual(sequences[i].dim(0), sequences[0].dim(0),
                               "the scanned inputs must have one length");
  }
  FERRITE_ASSIGN_OR_RETURN(const int length,
                           IterationCount(sequences[0].dim(0)));
  Iterations scan(call, *body, std::move(state));
  for (int step = 0; step < length; ++step) {
    Inputs slices;
    for (int i = 0; i < scanned; ++i) {
      slices.emplace_back(
          sequences[i].At(0, backward[i] != 0 ? length - 1 - step : step));
    }
    FERRITE_RETURN_IF_ERROR(scan.Step({}, slices));
  }

  const size_t count = scan.collected().size();
  FERRITE_ASSIGN_OR_RETURN(const auto output_axes,
                           ForEach(call, "scan_output_axes", count));
  FERRITE_ASSIGN_OR_RETURN(const auto prepends,
                           ForEach(call, "scan_output_directions", count));
  std::vector<Var> results = scan.state();
  for (size_t i = 0; i < count; ++i) {
    std::vector<Var> slices = scan.collected()[i];
    if (prepends[i] != 0) std::ranges::reverse(slices);
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             Axis(output_axes[i], slices[0].rank() + 1));
    results.push_back(Stack(std::move(slices), axis));
  }
  return results;
}

}  // namespace

Operators ControlFlowOperators() {
  return {
      {"If", 1, "b", If},
      {"Loop", 1, "|ibt*", Loop},
      {"Scan", 9, "t*", Scan},
  };
}

}  // namespace ferrite::onnx
