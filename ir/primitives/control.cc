// Branches, loops, and sizes that come from data.

#include "ferrite/ir/control.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/primitives/primitives.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// Adds the node, once the `count` sizes that it defines are declared.
absl::StatusOr<Results> AddControl(Call& call, Primitive primitive,
                                   size_t count,
                                   std::vector<TensorType> results) {
  call.attributes().emplace(kDefines, std::vector<Expr>());
  Node node = call.AsNode(primitive);
  const std::vector<std::string> names = DefinedSizes(node);
  if (names.size() != count)
    return Invalid("'defines' must have length ", count, ", not ",
                   names.size());
  if (results.empty()) return Invalid("it must have a result");
  for (const std::string& name : names)
    FERRITE_RETURN_IF_ERROR(call.sizes().Define(name));
  node.results = std::move(results);
  return call.Add(std::move(node));
}

absl::StatusOr<Results> ReadSize(Call& call) {
  if (!IsInteger(call[0].dtype()) || Product(call[0].shape()) != 1)
    return Invalid("a size must be read from one integer");
  call.operands()[0] = call[0].Reshape({}).Cast(DType::kI64);
  call.NewSize(0, "size");
  return AddControl(call, Primitive::kReadSize, 1, {{DType::kI64, {}}});
}

absl::Status TakeCondition(Call& call) {
  if (call[0].dtype() != DType::kBool || Product(call[0].shape()) != 1)
    return Invalid("the condition must be one bool");
  call.operands()[0] = call[0].Reshape({});
  return absl::OkStatus();
}

int Depth(const Graph& graph) {
  int depth = 0;
  for (const Node& node : graph.nodes) {
    for (const GraphRef& inner : SubgraphsOf(node))
      depth = std::max(depth, Depth(*inner));
  }
  return depth + 1;
}

absl::Status CheckSubgraph(const Graph& graph, std::string_view key,
                           size_t operands) {
  if (graph.inputs.size() != operands)
    return Invalid("'", key, "' must have ", operands, " inputs, not ",
                   graph.inputs.size());
  const auto has_layout = [&](const GraphInput& input) {
    return input.initial ||
           input.strides != DenseStrides(graph.type(input.value).shape);
  };
  const auto has_order = [](const GraphOutput& output) {
    return output.overwrites || !std::ranges::is_sorted(output.order);
  };
  if (std::ranges::any_of(graph.inputs, has_layout) ||
      std::ranges::any_of(graph.outputs, has_order))
    return Invalid("'", key, "' can have neither layouts nor state");
  if (Depth(graph) > kMaxNesting)
    return Invalid("subgraphs may nest only ", kMaxNesting, " deep");
  return absl::OkStatus();
}

bool IsAlike(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && a.shape.size() == b.shape.size();
}

absl::Status Mismatch(int operand, const TensorType& given,
                      const TensorType& wanted) {
  return Invalid("operand ", operand, " is ", ToString(given),
                 ", but the subgraph takes ", ToString(wanted));
}

// Gives an operand the very type that a subgraph declares for it.
absl::Status Pass(Call& call, int operand, const TensorType& wanted) {
  const TensorType given = call[operand].type();
  if (!IsAlike(given, wanted)) return Mismatch(operand, given, wanted);
  for (size_t axis = 0; axis < given.shape.size(); ++axis) {
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
        given.shape[axis], wanted.shape[axis], "operand ", operand, " must be ",
        ToString(wanted)));
  }
  call.operands()[operand] = call[operand].Reshape(wanted.shape);
  return call.status();
}

absl::StatusOr<Results> If(Call& call) {
  FERRITE_RETURN_IF_ERROR(TakeCondition(call));
  const Graph &yes = *call.Get<GraphRef>("then"),
              &no = *call.Get<GraphRef>("else");
  for (const auto& [key, branch] : {std::pair{"then", &yes}, {"else", &no}}) {
    FERRITE_RETURN_IF_ERROR(
        CheckSubgraph(*branch, key, call.operand_count() - 1));
    for (const std::string& size : branch->sizes)
      FERRITE_RETURN_IF_ERROR(call.sizes().CheckExpr(Expr::Symbol(size)));
  }
  for (size_t i = 0; i < yes.inputs.size(); ++i) {
    const TensorType& type = yes.type(yes.inputs[i].value);
    if (type != no.type(no.inputs[i].value))
      return Invalid("the branches must agree on the type of input ", i);
    FERRITE_RETURN_IF_ERROR(Pass(call, 1 + i, type));
  }
  if (yes.outputs.size() != no.outputs.size())
    return Invalid("the branches must have equally many outputs");
  std::vector<TensorType> results;
  size_t defined = 0;
  for (size_t i = 0; i < yes.outputs.size(); ++i) {
    TensorType& type = results.emplace_back(yes.type(yes.outputs[i].value));
    const TensorType& other = no.type(no.outputs[i].value);
    if (!IsAlike(type, other))
      return Invalid("output ", i, " is ", ToString(type),
                     " in one branch and ", ToString(other), " in the other");
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      Expr& extent = type.shape[axis];
      if (extent != other.shape[axis] || !IsWithin(extent, yes.sizes) ||
          !IsWithin(extent, no.sizes))
        extent = call.NewSize(defined++, "extent");
    }
  }
  return AddControl(call, Primitive::kIf, defined, std::move(results));
}

// Checks a loop against its body.
class LoopChecker {
 public:
  LoopChecker(Call& call, Primitive primitive)
      : call_(call),
        primitive_(primitive),
        first_(primitive == Primitive::kWhile ? 1 : 0),
        body_(*call.Get<GraphRef>("body")),
        index_(call.NewSize(0, "iteration")) {}

  absl::StatusOr<Results> Add() && {
    FERRITE_RETURN_IF_ERROR(CheckArity());
    FERRITE_RETURN_IF_ERROR(FindVaryingExtents());
    for (int i = 0; i < std::ssize(body_.inputs); ++i) {
      const TensorType start = Substitute(input(i), first_sizes_);
      if (i >= carried_ && start != input(i))
        return Invalid("the shape of input ", i,
                       " changes, but that is not carried");
      FERRITE_RETURN_IF_ERROR(Pass(call_, first_ + i, start));
    }
    std::vector<TensorType> results;
    for (int i = 0; i < carried_; ++i) {
      const TensorType next = Substitute(input(i), next_sizes_);
      if (output(i) != next) return WrongOutput(i, next);
      results.push_back(input(i));
    }
    for (int i = carried_; first_ + i < std::ssize(body_.outputs); ++i)
      results.push_back(Stacked(output(i)));
    return AddControl(call_, primitive_, defined_, std::move(results));
  }

 private:
  const TensorType& input(int i) const {
    return body_.type(body_.inputs[i].value);
  }
  const TensorType& output(int i) const {
    return body_.type(body_.outputs[first_ + i].value);
  }

  absl::Status WrongOutput(int i, const TensorType& wanted) const {
    return Invalid("output ", first_ + i, " of the body is ",
                   ToString(output(i)), ", but must be ", ToString(wanted));
  }

  absl::Status CheckArity() {
    FERRITE_RETURN_IF_ERROR(
        CheckSubgraph(body_, "body", call_.operand_count() - first_));
    if (first_ == 1) {
      FERRITE_RETURN_IF_ERROR(TakeCondition(call_));
      if (body_.outputs.empty() || output(-1) != TensorType{DType::kBool, {}})
        return Invalid("the body must return its condition first, as bool[]");
    }
    if (call_.Has("count")) {
      const Expr& count = call_.Get<Expr>("count");
      FERRITE_RETURN_IF_ERROR(call_.sizes().RequireNonNegative(
          count, "the count ", count, " must not be negative"));
    }
    const int most =
        std::min(body_.inputs.size(), body_.outputs.size() - first_);
    call_.attributes().emplace("carried", most);
    if (call_.GetInt("carried") < 0 || call_.GetInt("carried") > most)
      return Invalid("'carried' must be from 0 to ", most);
    carried_ = call_.GetInt("carried");
    return absl::OkStatus();
  }

  absl::Status FindVaryingExtents() {
    first_sizes_[index_.AsAtom()->name] = 0;
    next_sizes_[index_.AsAtom()->name] = index_ + 1;
    for (int i = 0; i < carried_; ++i) {
      const TensorType start = call_[first_ + i].type();
      if (!IsAlike(start, input(i)))
        return Mismatch(first_ + i, start, input(i));
      if (!IsAlike(output(i), input(i))) return WrongOutput(i, input(i));
      for (size_t axis = 0; axis < start.shape.size(); ++axis) {
        const Atom* size = input(i).shape[axis].AsAtom();
        if (size == nullptr || !size->is_leaf() ||
            call_.sizes().IsDeclared(size->name) ||
            !first_sizes_.emplace(size->name, start.shape[axis]).second)
          continue;
        next_sizes_[size->name] = output(i).shape[axis];
        auto& defines = std::get<std::vector<Expr>>(
            call_.attributes().find(kDefines)->second);
        if (defines.size() == defined_) defines.push_back(input(i).shape[axis]);
        if (defines[defined_++] != input(i).shape[axis])
          return Invalid("entry ", defined_ - 1, " of 'defines' must be '",
                         size->name, "'");
      }
    }
    for (const std::string& size : body_.sizes) {
      if (first_sizes_.contains(size)) continue;
      FERRITE_RETURN_IF_ERROR(call_.sizes().CheckExpr(Expr::Symbol(size)));
      invariant_.push_back(size);
    }
    return absl::OkStatus();
  }

  TensorType Stacked(TensorType row) {
    for (Expr& extent : row.shape) {
      if (!IsWithin(extent, invariant_))
        extent = call_.NewSize(defined_++, "extent");
    }
    row.shape.insert(row.shape.begin(),
                     first_ == 1 ? index_ : call_.Get<Expr>("count"));
    return row;
  }

  Call& call_;
  const Primitive primitive_;
  const int first_;  // as in Loop
  const Graph& body_;
  const Expr index_;
  int carried_ = 0;
  size_t defined_ = 1;
  // What the sizes that change are in the first iteration, and in the next.
  SizeMap first_sizes_, next_sizes_;
  std::vector<std::string> invariant_;
};

}  // namespace

void AddControlPrimitives(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  constexpr int kAny = std::numeric_limits<int>::max();
  const Parameter defines = Parameter::Defines(), body = {"body", kGraph};
  const Parameter carried = Parameter::Optional("carried", kInt);
  const auto loop = [](Primitive primitive) {
    return
        [primitive](Call& call) { return LoopChecker(call, primitive).Add(); };
  };
  registry.AddPrimitive({"read_size",
                         1,
                         1,
                         kOwnTypes,
                         ReadSize,
                         {defines, Parameter::Optional("typical", kSize)}});
  registry.AddPrimitive({"if",
                         1,
                         kAny,
                         kOwnTypes,
                         If,
                         {{"then", kGraph}, {"else", kGraph}, defines}});
  registry.AddPrimitive({"for",
                         0,
                         kAny,
                         kOwnTypes,
                         loop(Primitive::kFor),
                         {body, {"count", kSize}, carried, defines}});
  registry.AddPrimitive(
      {"while",
       1,
       kAny,
       kOwnTypes,
       loop(Primitive::kWhile),
       {body, Parameter::Optional("count", kSize), carried, defines}});
}

}  // namespace ferrite
