#include "ferrite/ir/interpreter/perturbed.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/float_limits.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/inexactness.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/node.h"
#include "ferrite/ir/interpreter/noise.h"
#include "ferrite/ir/interpreter/quick_dot.h"
#include "ferrite/ir/interpreter/walk.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

using enum PointwiseOp;
using interpreter::EvaluateNode;
using interpreter::FixedPointDigits;
using interpreter::Noise;

using Operands = std::span<const Tensor* const>;
using Results = absl::StatusOr<std::vector<Tensor>>;

double Roundoff(DType type) { return FloatLimits(type).roundoff; }

// Functions are within 4 units in the last place, which is 8 roundoffs. Sums
// and scans go by blocks, so their errors are no larger at any length. A narrow
// float has too few digits for such a margin.
double UsualError(DType type) {
  return (ComputeType(type) == type ? 16 : 2) * Roundoff(type);
}

// A dot or a product may be one chain, along which errors add up at random.
double ChainError(DType type, int64_t length) {
  return std::max(UsualError(type), 2 * std::sqrt(length) * Roundoff(type));
}

// Whether any sum of so many terms, of so many fixed-point digits, fits `type`.
bool SumsExactly(int digits, int64_t terms, DType type) {
  return std::ldexp(terms, digits) * Roundoff(type) <= 1;
}

// False for a combiner that only picks among its values, as cummax's does.
bool Rounds(const ScalarFunction& combine) {
  return std::ranges::any_of(combine.steps, [](const auto& step) {
    return step.op && IsFloat(step.type) && step.op != kSelect &&
           step.op != kMax && step.op != kMin;
  });
}

// How many elements of `operand` go into each one of a reduction.
int64_t RowLength(const Node& node, const Tensor& operand) {
  return interpreter::DotDepth(operand.shape(), operand.shape(),
                               node.GetAxes("axes"));
}

// Whether the order in which `node` combines its operands can show.
bool DependsOnOrder(const Node& node, Operands operands) {
  const Tensor& first = *operands[0];
  const auto is_exact_sum = [&](int sources, int64_t terms) {
    return SumsExactly(FixedPointDigits(operands.first(sources)), terms,
                       first.dtype());
  };
  if (node.primitive == Primitive::kScan) {
    const auto& combine = node.Get<ScalarFunction>("combine");
    return Rounds(combine) &&
           !(combine.AsOperation() == kAdd &&
             is_exact_sum(1, first.shape()[node.GetInt("axis")]));
  }
  if (!IsFloat(first.dtype())) return false;
  if (node.primitive == Primitive::kScatter) {
    return node.pointwise == kMul ||
           (node.pointwise == kAdd &&
            !is_exact_sum(2, operands[1]->size() + 1));
  }
  return node.combiner == Combiner::kMoments ||
         (node.combiner == Combiner::kSum &&
          !is_exact_sum(1, RowLength(node, first)));
}

void PerturbFloats(std::span<Tensor> tensors, Noise& noise) {
  for (Tensor& tensor : tensors) {
    if (IsFloat(tensor.dtype())) {
      noise.Perturb(tensor, UsualError(tensor.dtype()));
    }
  }
}

// A sum in another order is the exact sum of slightly other terms. Errors in
// the terms stand for cancellation, and one in the result for terms of one
// sign.
Results Combine(const Node& node, Operands operands, const SizeBindings& sizes,
                Noise& noise) {
  if (!DependsOnOrder(node, operands)) {
    return EvaluateNode(node, operands, sizes);
  }
  std::vector<Tensor> terms;
  for (const Tensor* operand : operands) terms.push_back(*operand);
  PerturbFloats(terms, noise);
  std::vector<const Tensor*> addresses;
  for (const Tensor& term : terms) addresses.push_back(&term);
  Results results = EvaluateNode(node, addresses, sizes);
  if (results.ok()) PerturbFloats(*results, noise);
  return results;
}

Results Reduce(const Node& node, Operands operands, const SizeBindings& sizes,
               Noise& noise) {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                           Combine(node, operands, sizes, noise));
  const DType type = operands[0]->dtype();
  if (node.combiner == Combiner::kSoftmax) {
    noise.Perturb(results[1], UsualError(type));
  } else if (node.combiner == Combiner::kProduct && IsFloat(type)) {
    noise.Perturb(results[0], ChainError(type, RowLength(node, *operands[0])));
  }
  return results;
}

absl::StatusOr<Tensor> Widened(const Tensor& tensor) {
  const DType type = AccumulatorType(tensor.dtype());
  if (type == tensor.dtype()) return tensor;
  FERRITE_ASSIGN_OR_RETURN(Tensor wide, Tensor::Zeros(type, tensor.shape()));
  for (int64_t i = 0; i < wide.size(); ++i) wide.Set(i, tensor.Get(i));
  return wide;
}

// Each target rounds attention's weights at another point, or not at all.
// `are_weights` says which operands may be such.
Results Dot(const Node& node, Operands operands,
            const std::array<bool, 2>& are_weights, const SizeBindings& sizes,
            Noise& noise) {
  const std::vector<int> axes = node.GetAxes("axes");
  const Tensor &a = *operands[0], &b = *operands[1];
  const DType type = node.results[0].dtype;
  const int64_t depth = interpreter::DotDepth(a.shape(), b.shape(), axes);
  // One operand nearly always settles it, and the other may be large.
  const int digits = FixedPointDigits(operands.first(1));
  const bool is_exact =
      SumsExactly(digits, depth, type) &&
      SumsExactly(digits + FixedPointDigits(operands.last(1)), depth, type);
  const double error = is_exact ? 0 : ChainError(type, depth);

  std::vector<Tensor> factors;
  for (const int i : {0, 1}) {
    FERRITE_ASSIGN_OR_RETURN(Tensor factor, Widened(*operands[i]));
    const double rounding =
        (are_weights[i] ? 2 * Roundoff(a.dtype()) : 0) +
        (HasReducedPrecision(node) ? 2 * Roundoff(DType::kF16) : 0);
    noise.Perturb(factor, error + rounding);
    factors.push_back(std::move(factor));
  }
  FERRITE_ASSIGN_OR_RETURN(Extents shape,
                           EvaluateSizes(node.results[0].shape, sizes));
  FERRITE_ASSIGN_OR_RETURN(
      Tensor result, interpreter::QuickSumOfProducts(factors[0], factors[1],
                                                     axes, std::move(shape)));
  noise.Perturb(result, error);
  return std::vector{std::move(result)};
}

// For any node but a dot of floats.
Results Evaluate(const Node& node, Operands operands, const SizeBindings& sizes,
                 Noise& noise) {
  if (node.primitive == Primitive::kReduce) {
    return Reduce(node, operands, sizes, noise);
  }
  if (node.primitive == Primitive::kScan ||
      node.primitive == Primitive::kScatter) {
    return Combine(node, operands, sizes, noise);
  }
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                           EvaluateNode(node, operands, sizes));
  if (const auto limit = interpreter::LimitOfApproximation(node)) {
    noise.Perturb(results[0], UsualError(results[0].dtype()), *limit);
  }
  return results;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> InterpretPerturbed(
    const Graph& source, std::span<const Tensor> inputs,
    const SizeBindings& sizes, int trial) {
  std::map<const Graph*, std::pair<std::set<Value>, std::set<int>>> findings;
  const auto evaluate = [&](const Graph& graph, int id, Operands operands,
                            const SizeBindings& bound) {
    if (!findings.contains(&graph))
      findings[&graph] = {interpreter::FindWeights(graph),
                          interpreter::FindUnsettledRoundings(graph)};
    const auto& [weights, unsettled] = findings[&graph];
    const Node& node = graph.nodes[id];
    Noise noise(trial, id);
    Results results =
        node.primitive == Primitive::kDot && IsFloat(node.results[0].dtype)
            ? Dot(node, operands,
                  {weights.contains(node.operands[0]),
                   weights.contains(node.operands[1])},
                  bound, noise)
            : Evaluate(node, operands, bound, noise);
    if (results.ok() && unsettled.contains(id)) noise.Step(results->front());
    return results;
  };
  SizeBindings all = sizes;
  return interpreter::Walker<Tensor>(evaluate).Call(source, inputs, all);
}

}  // namespace ferrite
