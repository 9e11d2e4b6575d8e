// The members of Var, in tracer.h.

#include <algorithm>
#include <string_view>
#include <vector>

#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"

namespace ferrite::onnx {
namespace {

// `axis` counted from the front. It is for an operator to refuse one out of
// range.
int FromFront(int axis, int rank) { return axis < 0 ? axis + rank : axis; }

}  // namespace

TensorType Var::type() const { return tracer_->builder().type(value_); }

Expr Var::dim(int axis) const {
  const Shape extents = shape();
  const int index = FromFront(axis, extents.size());
  if (index >= 0 && index < extents.size()) return extents[index];
  tracer_->Fail(Invalid(ToString(type()), " has no axis ", axis));
  return 1;
}

Var Var::Op(std::string_view op, std::vector<Operand> others,
            const Attributes& attributes) const {
  others.insert(others.begin(), value_);
  return tracer_->Apply(op, others, attributes)[0];
}

Var Var::Cast(DType dtype) const {
  return dtype == this->dtype() ? *this : Op("cast", {}, {{"dtype", dtype}});
}

Var Var::Reshape(const Shape& shape) const {
  return shape == this->shape() ? *this : Op("reshape", {}, {{"shape", shape}});
}

Var Var::Broadcast(const Shape& shape) const {
  return shape == this->shape() ? *this
                                : Op("broadcast", {}, {{"shape", shape}});
}

Var Var::Permute(const std::vector<int>& axes) const {
  if (axes == AxesFrom(0, rank())) return *this;
  return Op("permute", {}, {{"axes", AsSizes(axes)}});
}

Var Var::MoveAxis(int from, int to) const {
  dim(from);
  dim(to);
  if (!tracer_->status().ok()) return *this;
  std::vector<int> axes = AxesFrom(0, rank());
  axes.erase(axes.begin() + FromFront(from, rank()));
  axes.insert(axes.begin() + FromFront(to, rank()), from);
  return Permute(axes);
}

Var Var::Unsqueeze(int axis) const {
  return Op("unsqueeze", {}, {{"axis", axis}});
}

Var Var::Narrow(int axis, const Expr& start, const Expr& count) const {
  if ((dim(axis) == count && start == 0) || !tracer_->status().ok()) {
    return *this;
  }
  Shape extents = shape();
  std::vector<Expr> starts(rank());
  extents[FromFront(axis, rank())] = count;
  starts[FromFront(axis, rank())] = start;
  return Op("window", {},
            {{"start", starts},
             {"step", std::vector<Expr>(rank(), 1)},
             {"shape", extents}});
}

Var Var::At(int axis, const Expr& index) const {
  return Op("select_index", {}, {{"axis", axis}, {"index", index}});
}

Var Var::Take(int axis, Var indices) const {
  const Var rows = Op("gather", {indices}, {{"axes", axis}, {"wrap", true}});
  if (!tracer_->status().ok()) return rows;
  // gather puts the axes of the indices first.
  std::vector<int> axes = AxesFrom(0, rows.rank());
  const auto after = axes.begin() + indices.rank();
  std::rotate(axes.begin(), after, after + FromFront(axis, rank()));
  return rows.Permute(axes);
}

Var Var::Repeat(int axis, const Expr& count) const {
  return Op("repeat_interleave", {}, {{"count", count}, {"axis", axis}});
}

Var Var::Pad(int axis, const Expr& before, const Expr& after,
             const Operand& fill) const {
  dim(axis);
  if ((before == 0 && after == 0) || !tracer_->status().ok()) return *this;
  std::vector<Expr> befores(rank()), afters(rank());
  befores[FromFront(axis, rank())] = before;
  afters[FromFront(axis, rank())] = after;
  return Op("pad", {fill}, {{"before", befores}, {"after", afters}});
}

Var Var::Along(int axis, int rank) const {
  if (axis < 0 || axis >= rank || this->rank() > 1) {
    tracer_->Fail(Invalid(ToString(type()), " must be a vector, for axis ",
                          axis, " of ", rank));
    return *this;
  }
  Shape extents(rank, 1);
  extents[axis] = Product(shape());
  return Reshape(extents);
}

}  // namespace ferrite::onnx
