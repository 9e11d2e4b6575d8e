// Recurrent layers. One product ahead of the loop takes in the whole sequence,
// and the two directions of a layer share their loop.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/activation.h"
#include "ferrite/frontends/onnx/operators/loop_builder.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// The inputs that the three layers share, and LSTM's two further ones.
enum {
  kSequence,
  kWeights,
  kRecurrence,
  kBias,
  kLengths,
  kHidden,
  kCell,
  kPeepholes
};

// The hidden state, and for LSTM the cell's, each as [directions, batch,
// hidden]. Like the gates, they are never narrower than f32.
using State = std::vector<Var>;

// The directions of a layer that share a loop.
struct Directions {
  // Their part of an input that has all directions along `axis`.
  Var Of(Tracer& tracer, int input, int axis = 0) const {
    return tracer.Capture(call[input])
        .MoveAxis(axis, 0)
        .Narrow(0, first, end - first);
  }

  // The part of `x` that belongs to one of the gates along its last axis.
  Var Gate(Var x, int gate) const {
    return x.Narrow(-1, hidden * gate, hidden);
  }

  // `x` times the rows of the input `weights` for `count` gates from `gate` on.
  Var Project(Var x, int weights, int gate, int count) const {
    const Var rows =
        Of(x.tracer(), weights).Narrow(1, hidden * gate, hidden * count);
    return x.Cast(rows.dtype())
        .Op("matmul", {rows.Op("transpose")},
            {{"dtype", ComputeType(rows.dtype())}});
  }

  // The biases of `count` gates, where those of the recurrence come last.
  Var AddBias(Var x, int gate, int count) const {
    if (!call.Has(kBias)) return x;
    return x + Of(x.tracer(), kBias)
                   .Narrow(1, hidden * gate, hidden * count)
                   .Unsqueeze(1)
                   .Widen();
  }

  Var Activate(int which, Var x) const {
    return activations[which](clip ? x.Op("clamp", {-*clip, *clip}) : x);
  }

  // Reverses the time of those that go backward.
  Var Directed(Var x, int time_axis) const {
    std::vector<Var> parts;
    for (int direction = first; direction < end; ++direction) {
      const bool flips = is_reverse || direction == 1;
      const Var part = x.dim(0) == 1 ? x : x.Narrow(0, std::ssize(parts), 1);
      parts.push_back(flips ? part.Op("flip", {}, {{"axis", time_axis}})
                            : part);
    }
    return x.tracer().Concat(parts, 0);
  }

  Call& call;
  int first, end;
  bool is_reverse;
  Expr hidden;
  std::span<const Activation> activations;
  const double* clip;
};

// `input` is what one element of the sequence adds to all the gates.
using Cell = State (*)(const Directions& layer, Var input, const State& state);

State RnnCell(const Directions& layer, Var input, const State& state) {
  return {layer.Activate(
      0,
      layer.AddBias(input + layer.Project(state[0], kRecurrence, 0, 1), 1, 1))};
}

State GruCell(const Directions& layer, Var input, const State& state) {
  constexpr int kGates = 3;
  const bool resets_last = layer.call.Flag("linear_before_reset");
  const int count = resets_last ? kGates : 2;
  const Var sums = layer.AddBias(layer.Project(state[0], kRecurrence, 0, count),
                                 kGates, count);
  const auto gate = [&](int which) {
    const Var own = layer.Gate(input, which);
    return layer.Activate(0, own + layer.Gate(sums, which));
  };
  const Var update = gate(0), reset = gate(1);
  const Var recurrent =
      resets_last
          ? reset * layer.Gate(sums, 2)
          : layer.AddBias(layer.Project(reset * state[0], kRecurrence, 2, 1),
                          kGates + 2, 1);
  const Var candidate = layer.Activate(1, layer.Gate(input, 2) + recurrent);
  const Var kept = update * state[0];
  return {(1 - update) * candidate + kept};
}

State LstmCell(const Directions& layer, Var input, const State& state) {
  enum { kIn, kOut, kForget, kCandidate, kGates };
  const Var sums = layer.AddBias(
      input + layer.Project(state[0], kRecurrence, 0, kGates), kGates, kGates);
  const auto gate = [&](int which, Var cell) {
    Var sum = layer.Gate(sums, which);
    if (which == kCandidate) return layer.Activate(1, sum);
    if (layer.call.Has(kPeepholes))
      sum = sum +
            layer.Gate(layer.Of(sum.tracer(), kPeepholes), which).Unsqueeze(1) *
                cell;
    return layer.Activate(0, sum);
  };
  const Var in = gate(kIn, state[1]);
  const Var kept =
      (layer.call.Flag("input_forget") ? 1 - in : gate(kForget, state[1])) *
      state[1];
  const Var cell = kept + in * gate(kCandidate, state[1]);
  const Var out = gate(kOut, cell);
  return {out * layer.activations[2](cell), cell};
}

struct Kind {
  Cell cell;
  int gates;
  int states;
  std::vector<std::string> activations;  // of one direction, by default
};

// Those of all the directions.
absl::StatusOr<std::vector<Activation>> ReadActivations(Call& call,
                                                        const Kind& kind,
                                                        int directions) {
  const size_t count = kind.activations.size();
  const auto* given = call.Find<std::vector<std::string>>("activations");
  if (given != nullptr && given->size() < count * directions)
    return Invalid("there must be ", count * directions, " activations");
  std::span<const double> alphas = call.Floats("activation_alpha"),
                          betas = call.Floats("activation_beta");
  std::vector<Activation> all(count * directions);
  for (size_t i = 0; i < all.size(); ++i) {
    FERRITE_ASSIGN_OR_RETURN(
        all[i],
        Activation::Named(given ? (*given)[i] : kind.activations[i % count],
                          alphas, betas));
  }
  return all;
}

// Gives the hidden state as [directions, time, batch, hidden], and then the
// last state. `outer` is where the time lies in the sequence, and the direction
// in a state.
absl::StatusOr<std::vector<Var>> Run(const Directions& layer, const Kind& kind,
                                     int outer) {
  Call& call = layer.call;
  Tracer& tracer = call.tracer();
  const Var sequence =
      layer.Directed(call[kSequence].MoveAxis(outer, 0).Unsqueeze(0), 1);
  const Expr count = sequence.dim(0), length = sequence.dim(1),
             batch = sequence.dim(2);
  const Var inputs =
      layer
          .AddBias(layer.Project(sequence.Reshape(
                                     {count, length * batch, sequence.dim(3)}),
                                 kWeights, 0, kind.gates),
                   0, kind.gates)
          .Reshape({count, length, batch, layer.hidden * kind.gates});
  State first;
  for (int input = kHidden; input < kHidden + kind.states; ++input)
    first.push_back((call.Has(input) ? layer.Of(tracer, input, outer)
                                     : tracer.Full(0, sequence.dtype()))
                        .Widen()
                        .Broadcast({count, batch, layer.hidden}));
  std::optional<Var> is_live;
  if (call.Has(kLengths))
    is_live = layer.Directed(
        tracer.Iota({1, length, 1, 1}, 1) < call[kLengths].Along(2, 4), 1);

  const auto trace = [&](Tracer& body, const Expr& time, const State& state) {
    Iteration next = {
        .carried = kind.cell(layer, SliceAt(body, inputs, 1, time), state)};
    next.stacked = {next.carried[0]};
    if (!is_live) return next;
    // Beyond its length, a sequence keeps its state and gives zeros.
    const Var now = SliceAt(body, *is_live, 1, time);
    next.stacked[0] = Select(now, next.stacked[0], 0);
    for (size_t i = 0; i < state.size(); ++i)
      next.carried[i] = Select(now, next.carried[i], state[i]);
    return next;
  };
  FERRITE_ASSIGN_OR_RETURN(std::vector<Var> results,
                           AddLoop(tracer, length, {}, first, trace));
  std::ranges::rotate(results, results.end() - 1);
  results[0] = layer.Directed(results[0].MoveAxis(0, 1), 1);
  return results;
}

absl::StatusOr<Results> Recurrent(Call& call, const Kind& kind) {
  for (const int input : {kSequence, kWeights, kRecurrence})
    FERRITE_RETURN_IF_ERROR(
        CheckRank(call[input], absl::StrCat("input ", input), 3, 3));
  Tracer& tracer = call.tracer();
  const std::string_view way =
      call.Choice("direction", {"forward", "reverse", "bidirectional"});
  const bool is_both = way == "bidirectional";
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Activation> activations,
                           ReadActivations(call, kind, is_both ? 2 : 1));
  const int outer = call.Flag("layout") ? 1 : 0;
  const Expr hidden = call[kRecurrence].dim(2), width = hidden * kind.gates;
  if (const auto* given = call.Find<int64_t>("hidden_size"))
    tracer.RequireEqual(hidden, *given,
                        "'hidden_size' must be that of the weights");
  for (const int input : {kWeights, kRecurrence})
    tracer.RequireEqual(call[input].dim(1), width,
                        absl::StrCat("the weights must have ", width, " rows"));

  const std::span all(activations);
  std::vector<Directions> loops = {
      {call, 0, 1, way == "reverse", hidden, all, call.Find<double>("clip")}};
  if (const auto second = all.last(kind.activations.size());
      is_both && std::ranges::equal(all.first(second.size()), second)) {
    loops[0].end = 2;
  } else if (is_both) {
    loops.push_back({call, 1, 2, false, hidden, second, loops[0].clip});
  }
  std::vector<std::vector<Var>> parts(1 + kind.states);
  for (const Directions& layer : loops) {
    FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> results,
                             Run(layer, kind, outer));
    for (size_t k = 0; k < parts.size(); ++k)
      parts[k].push_back(results[k].Cast(call[kSequence].dtype()));
  }
  const Var steps = tracer.Concat(parts[0], 0).MoveAxis(0, 1);
  std::vector<Var> results = {outer == 1 ? steps.MoveAxis(2, 0) : steps};
  for (int k = 1; k <= kind.states; ++k)
    results.push_back(tracer.Concat(parts[k], 0).MoveAxis(0, outer));
  return results;
}

absl::StatusOr<Results> Rnn(Call& call) {
  return Recurrent(call, {RnnCell, 1, 1, {"Tanh"}});
}

absl::StatusOr<Results> Gru(Call& call) {
  return Recurrent(call, {GruCell, 3, 1, {"Sigmoid", "Tanh"}});
}

absl::StatusOr<Results> Lstm(Call& call) {
  return Recurrent(call, {LstmCell, 4, 2, {"Sigmoid", "Tanh", "Tanh"}});
}

}  // namespace

Operators RecurrentOperators() {
  return {
      {"GRU", 7, "FFF|FiF", Gru},
      {"LSTM", 7, "FFF|FiFFF", Lstm},
      {"RNN", 7, "FFF|FiF", Rnn},
  };
}

}  // namespace ferrite::onnx
