#include "ferrite/scheduler/lower/edits.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <ranges>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using List = std::vector<Expr>;

// `base`, with `values` in the slice that begins at `start`.
struct SliceEdit {
  Value base;
  Value values;
  List start;
};

bool IsSplatOf(const Graph& graph, Value value, bool flag) {
  const Node& node = graph.nodes[value.node];
  if (IsView(node)) return IsSplatOf(graph, node.operands[0], flag);
  if (node.primitive != Primitive::kSplat) return false;
  const bool* written = std::get_if<bool>(&node.attributes.at("value"));
  return written != nullptr && *written == flag;
}

// For select(pad(true), pad(values), base), where the pads crop nothing.
std::optional<SliceEdit> AsMaskedSlice(const Graph& graph, const Node& select) {
  const Node& mask = graph.nodes[select.operands[0].node];
  const Node& pad = graph.nodes[select.operands[1].node];
  if (mask.primitive != Primitive::kPad || pad.primitive != Primitive::kPad ||
      !IsSplatOf(graph, mask.operands[0], true) ||
      !IsSplatOf(graph, mask.operands[1], false))
    return std::nullopt;
  const auto holds = [&](const Expr& amount) {
    return Ranges().ProveNonNegative(amount) ||
           std::ranges::count(graph.requirements, amount, &Requirement::expr) >
               0;
  };
  for (const char* side : {"before", "after"}) {
    if (mask.Get<List>(side) != pad.Get<List>(side) ||
        !std::ranges::all_of(pad.Get<List>(side), holds))
      return std::nullopt;
  }
  return SliceEdit{select.operands[2], pad.operands[0],
                   pad.Get<List>("before")};
}

// For a concatenation whose pieces, but for one, are where they were in `base`.
std::optional<SliceEdit> AsSplicedSlice(const Graph& graph,
                                        const Node& concat) {
  const TensorType& type = concat.results[0];
  const int64_t axis = concat.GetInt("axis");
  std::optional<Value> base;
  std::optional<SliceEdit> edit;
  List start(type.shape.size());
  for (const Value piece : concat.operands) {
    const Node& node = graph.nodes[piece.node];
    if (node.primitive == Primitive::kWindow &&
        node.Get<List>("start") == start &&
        node.Get<List>("step") == List(start.size(), 1) &&
        graph.type(node.operands[0]) == type &&
        base.value_or(node.operands[0]) == node.operands[0]) {
      base = node.operands[0];
    } else if (std::exchange(edit, SliceEdit{{}, piece, start})) {
      return std::nullopt;
    }
    start[axis] += graph.type(piece).shape[axis];
  }
  if (!base || !edit) return std::nullopt;
  edit->base = *base;
  return edit;
}

std::optional<SliceEdit> AsSliceEdit(const Graph& graph, const Node& node) {
  if (IsPointwise(node, PointwiseOp::kSelect))
    return AsMaskedSlice(graph, node);
  if (node.primitive == Primitive::kConcat) return AsSplicedSlice(graph, node);
  return std::nullopt;
}

// What `node` edits, or shows all of in another arrangement.
std::optional<Value> Predecessor(const Graph& graph, const Node& node) {
  if (const auto slice = AsSliceEdit(graph, node)) return slice->base;
  const bool keeps = node.primitive == Primitive::kScatter ||
                     node.primitive == Primitive::kReshape ||
                     node.primitive == Primitive::kPermute;
  return keeps ? std::optional(node.operands[0]) : std::nullopt;
}

bool AreSame(const Region& a, const Region& b, const Shape& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.origin == b.origin;
}

// Where the view `node` lies if its operand lies in `source`, unless that takes
// more than strides to say.
std::optional<Region> Viewed(const Graph& graph, const Node& node,
                             const Region& source) {
  const Shape& shape = node.results[0].shape;
  const Shape& viewed = graph.type(node.operands[0]).shape;
  List at = LoopVariables(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) at[axis] = 0;
  }
  const Expr address = Ranges(shape).Simplify(
      source.origin + Dot(ViewedCoordinates(node, viewed, at), source.strides));
  if (node.primitive == Primitive::kBroadcast || address.overflowed() ||
      !IsAffine(address))
    return std::nullopt;
  Region region = {address.Substitute(List(shape.size()))};
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    region.strides.push_back(Coefficient(address, axis));
  return region;
}

// Describes the edits of one version of some state.
class EditTracer {
 public:
  EditTracer(const Graph& graph, Value version, Region region)
      : graph_(graph), version_(version), region_(std::move(region)) {}

  // For a value that is a view of the version, with one edit.
  struct Traced {
    Region whole;
    Edit edit;
  };

  std::optional<Traced> Trace(Value value) const {
    const Node& node = graph_.nodes[value.node];
    const std::optional<Value> earlier = Predecessor(graph_, node);
    if (!earlier) return std::nullopt;
    if (IsView(node)) {
      std::optional<Traced> inner = Trace(*earlier);
      const auto whole =
          inner ? Viewed(graph_, node, inner->whole) : std::nullopt;
      return whole ? std::optional(Traced{*whole, inner->edit}) : std::nullopt;
    }
    const std::optional<Region> whole = Locate(*earlier);
    if (!whole) return std::nullopt;
    const std::optional<SliceEdit> slice = AsSliceEdit(graph_, node);
    const Shape& shape =
        graph_.type(slice ? slice->values : node.operands[1]).shape;
    if (IsEmpty(shape)) return std::nullopt;
    if (!slice)
      return Traced{*whole,
                    {.written = value, .scatters = true, .region = *whole}};
    const Region box = {whole->origin + Dot(slice->start, whole->strides),
                        whole->strides};
    const std::optional<Traced> inner = Trace(slice->values);
    if (inner && AreSame(inner->whole, box, shape))
      return Traced{*whole, inner->edit};
    return Traced{*whole, {.written = slice->values, .region = box}};
  }

  // For a value that is a view of the version.
  std::optional<Region> Locate(Value value) const {
    if (value == version_) return region_;
    const Node& node = graph_.nodes[value.node];
    const auto source = IsView(node) ? Locate(node.operands[0]) : std::nullopt;
    return source ? Viewed(graph_, node, *source) : std::nullopt;
  }

 private:
  const Graph& graph_;
  Value version_;
  Region region_;
};

// For each node, the last that would compute its value.
std::vector<int> LastEvaluations(const Graph& graph,
                                 const std::vector<bool>& stored) {
  std::vector<int> last(graph.nodes.size(), kNone);
  for (int id = std::ssize(graph.nodes); id-- > 0;) {
    if (stored[id]) last[id] = id;
    for (const Value operand : graph.nodes[id].operands)
      last[operand.node] = std::max(last[operand.node], last[id]);
  }
  return last;
}

}  // namespace

std::optional<std::vector<Edit>> FindEdits(const Graph& graph,
                                           const GraphOutput& state) {
  const GraphInput& input = graph.inputs[state.overwrites.value_or(0)];
  std::vector<Value> versions;
  for (Value value = state.value; value != input.value;) {
    const Node& node = graph.nodes[value.node];
    const std::optional<Value> earlier = Predecessor(graph, node);
    if (!earlier) return std::nullopt;
    if (!IsView(node)) versions.push_back(value);
    value = *earlier;
  }

  const Region home = {0, input.strides};
  std::vector<Edit> edits;
  std::optional<EditTracer> tracer(std::in_place, graph, input.value, home);
  for (const Value version : std::views::reverse(versions)) {
    std::optional<EditTracer::Traced> traced = tracer->Trace(version);
    if (!traced) return std::nullopt;
    traced->edit.node = version.node;
    traced->edit.strides = traced->whole.strides;
    edits.push_back(std::move(traced->edit));
    tracer.emplace(graph, version, traced->whole);
  }
  const std::optional<Region> end = tracer->Locate(state.value);
  if (!end || !AreSame(*end, home, graph.type(state.value).shape))
    return std::nullopt;
  return edits;
}

void StoreAround(const GraphOutput& state, const std::vector<Edit>& edits,
                 const Graph& graph, const ScheduleContext& context,
                 std::vector<bool>& stored) {
  // For each version and each part of one, the edit that replaces it.
  std::vector<int> replaced_by(graph.nodes.size(), kNone);
  int version = graph.inputs[state.overwrites.value_or(0)].value.node;
  for (const Edit& edit : edits) {
    stored[edit.node] = true;
    replaced_by[std::exchange(version, edit.node)] = edit.node;
  }
  const std::vector<int> last = LastEvaluations(graph, stored);
  const double whole = context.Count(graph.type(state.value).shape);
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    const bool selects =
        node.primitive == Primitive::kGather ||
        (IsView(node) && node.primitive != Primitive::kBroadcast);
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Value part = node.operands[i];
      const int edit = replaced_by[part.node];
      if (edit == kNone) continue;
      if (selects && i == 0 && !stored[id]) {
        replaced_by[id] = edit;
      } else if (last[id] >= edit &&
                 2 * context.Count(graph.type(part).shape) <= whole) {
        stored[part.node] = true;
      }
    }
  }
}

}  // namespace ferrite
