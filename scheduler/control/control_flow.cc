#include "ferrite/scheduler/control/control_flow.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/control/cutting.h"
#include "ferrite/scheduler/control/linker.h"
#include "ferrite/scheduler/control/segment_builder.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

std::string NameOf(const Expr& size) { return size.AsAtom()->name; }

std::string NameOf(const GraphScope& scope, Value value) {
  const std::vector<std::string>& names = scope.graph.nodes[value.node].names;
  return value.result < std::ssize(names) ? names[value.result] : "";
}

// The value of a condition or an integer, if it follows from sizes alone.
std::optional<Expr> OnHost(const GraphScope& scope, Value value) {
  if (scope.captured.contains(value))
    return OnHost(*scope.outer, scope.captured.at(value));
  const Node& node = scope.graph.nodes[value.node];
  if (node.primitive != Primitive::kSplat) return std::nullopt;
  const Attribute& written = node.attributes.at("value");
  if (const auto* flag = std::get_if<bool>(&written)) return *flag ? 1 : 0;
  if (!std::holds_alternative<Expr>(written)) return std::nullopt;
  const Expr size = Substitute(std::get<Expr>(written), scope.sizes);
  return node.results[0].dtype == DType::kBool ? Min(Max(size, -size), 1)
                                               : size;
}

// `stack`, with `row` at `index` along its first axis, in a form that is an
// edit.
Value WithRow(Builder& builder, Value stack, const Expr& index, Value row) {
  const Shape shape = builder.type(stack).shape;
  const auto rows = [&](const Expr& first, const Expr& count) {
    Shape start(shape.size()), extents = shape;
    start[0] = first;
    extents[0] = count;
    return builder.Call("window", {stack},
                        {{"start", start},
                         {"step", Shape(shape.size(), 1)},
                         {"shape", extents}});
  };
  return builder.Call(
      "concat",
      {rows(0, index), builder.Call("unsqueeze", {row}, {{"axis", 0}}),
       rows(index + 1, shape[0] - index - 1)});
}

// A segment in the making, and the sizes that the host is to learn from it.
struct Pending {
  SegmentBuilder segment;
  std::vector<Operand> integers;  // each as an i64[1]
  ReadSizes read;
  SetSizes set;
};

class ControlFlow {
 public:
  explicit ControlFlow(Linker& linker) : linker_(linker) {}

  absl::Status AddProgram() {
    const Graph& graph = *linker_.plan().graph;
    GraphScope scope = {graph};
    const int inputs = std::ssize(graph.inputs);
    for (int i = 0; i < inputs; ++i) scope.buffers[graph.inputs[i].value] = i;
    // State lies in its output's buffer from the start.
    for (int i = 0; i < std::ssize(graph.outputs); ++i) {
      if (const std::optional<int> old = graph.outputs[i].overwrites)
        scope.buffers[graph.inputs[*old].value] = inputs + i;
    }
    return AddGraph(scope, [&](Pending& last) {
      int buffer = inputs;
      for (const GraphOutput& output : graph.outputs) {
        const Value value = last.segment.Import(scope, output.value);
        output.overwrites ? last.segment.Overwrite(value, buffer++)
                          : last.segment.Write(value, buffer++, output.order);
      }
    });
  }

 private:
  // What the segment ahead of a branch or a loop has prepared for it.
  struct Entry {
    Expr condition = 1;
    SetSizes start;  // a loop's sizes
  };

  // `finish` says where the last segment puts the outputs.
  absl::Status AddGraph(GraphScope& scope,
                        absl::FunctionRef<void(Pending&)> finish) {
    for (const Cut& cut : CutAtControl(scope.graph)) {
      std::vector<Requirement> requirements = scope.checked;
      for (const auto& [expr, is_equality, reason] : cut.requirements)
        requirements.push_back(
            {Substitute(expr, scope.sizes), is_equality, reason});
      Pending pending = {SegmentBuilder(linker_.plan(), requirements)};
      for (const int id : cut.nodes) pending.segment.Compute(scope, id);
      for (const Value value : cut.kept) {
        AddBuffer(scope, value);
        pending.segment.Write(pending.segment.Import(scope, value),
                              scope.buffers[value]);
      }
      std::map<int, Entry> entries;
      for (const int id : cut.controls) {
        if (scope.graph.nodes[id].primitive == Primitive::kReadSize) {
          AddRead(scope, scope.graph.nodes[id], pending);
        } else {
          entries[id] = PrepareEntry(scope, id, pending);
        }
      }
      if (cut.controls.empty()) finish(pending);
      FERRITE_RETURN_IF_ERROR(Flush(scope, std::move(pending)));
      for (const auto& [id, entry] : entries) {
        FERRITE_RETURN_IF_ERROR(scope.graph.nodes[id].primitive ==
                                        Primitive::kIf
                                    ? AddBranches(scope, id, entry.condition)
                                    : AddLoop(scope, id, entry));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Flush(GraphScope& scope, Pending pending) {
    int buffer = kNone;
    if (!pending.integers.empty()) {
      buffer = linker_.AddBuffer(scope,
                                 {DType::kI64, {std::ssize(pending.integers)}});
      pending.segment.Write(
          pending.segment.builder().Call("concat", pending.integers), buffer);
    }
    FERRITE_RETURN_IF_ERROR(
        linker_.AddSegment(scope, std::move(pending.segment)));
    if (buffer != kNone) linker_.AddControl(std::move(pending.read), {buffer});
    if (!pending.set.values.empty()) linker_.AddControl(std::move(pending.set));
    return absl::OkStatus();
  }

  static void Learn(const GraphScope& scope, Value value, const Expr& size,
                    Pending& pending) {
    Builder& builder = pending.segment.builder();
    const Value wide =
        builder.Call("cast", {pending.segment.Import(scope, value)},
                     {{"dtype", DType::kI64}});
    pending.integers.emplace_back(
        builder.Call("reshape", {wide}, {{"shape", 1}}));
    pending.read.names.push_back(NameOf(size));
  }

  void AddRead(GraphScope& scope, const Node& node, Pending& pending) {
    const std::optional<Expr> known = OnHost(scope, node.operands[0]);
    const Expr typical =
        node.attributes.contains("typical")
            ? Substitute(node.Get<Expr>("typical"), scope.sizes)
            : known.value_or(kDefaultSizeHint);
    const Expr size = linker_.AddSize(scope, DefinedSizes(node)[0], typical);
    known ? void(pending.set.values.emplace_back(NameOf(size), *known))
          : Learn(scope, node.operands[0], size, pending);
  }

  // 1 or 0, once `pending` has run.
  Expr Condition(const GraphScope& scope, Value value, Pending& pending) {
    if (const std::optional<Expr> known = OnHost(scope, value)) return *known;
    Expr size = linker_.AddSize("condition", 1);
    Learn(scope, value, size, pending);
    return size;
  }

  Entry PrepareEntry(GraphScope& scope, int id, Pending& pending) {
    const Node& node = scope.graph.nodes[id];
    Entry entry;
    if (node.primitive != Primitive::kFor)
      entry.condition = Condition(scope, node.operands[0], pending);
    if (node.primitive == Primitive::kIf) {
      for (const std::string& size : DefinedSizes(node))
        linker_.AddSize(scope, size, kDefaultSizeHint);
      AddResults(scope, id);
      return entry;
    }
    const Loop loop(node);
    const Expr count =
        Min(Substitute(loop.count.value_or(kDefaultSizeHint), scope.sizes),
            kDefaultSizeHint);
    entry.start.values.emplace_back(
        NameOf(linker_.AddSize(scope, loop.index, count)), 0);
    for (const auto& [size, result, axis] : DefinedExtents(node)) {
      const Expr first =
          result < loop.carried
              ? scope.TypeOf(node.operands[loop.first + result]).shape[axis]
              : 0;
      entry.start.values.emplace_back(
          NameOf(linker_.AddSize(scope, size, kDefaultSizeHint)), first);
    }
    AddResults(scope, id);
    for (int i = 0; i < loop.carried; ++i)
      pending.segment.Write(
          pending.segment.Import(scope, node.operands[loop.first + i]),
          scope.buffers[{id, i}]);
    return entry;
  }

  void AddBuffer(GraphScope& scope, Value value) {
    scope.buffers[value] =
        linker_.AddBuffer(scope, scope.TypeOf(value), NameOf(scope, value));
  }

  void AddResults(GraphScope& scope, int id) {
    for (int i = 0; i < std::ssize(scope.graph.nodes[id].results); ++i)
      AddBuffer(scope, {id, i});
  }

  // The last inputs of `graph` are `captured`.
  static GraphScope Enter(const GraphScope& outer, const Graph& graph,
                          std::span<const Value> captured) {
    GraphScope scope = {
        .graph = graph, .outer = &outer, .checked = outer.checked};
    for (const std::string& size : graph.sizes)
      scope.sizes[size] = Substitute(Expr::Symbol(size), outer.sizes);
    const auto inputs = std::span(graph.inputs).last(captured.size());
    for (size_t i = 0; i < captured.size(); ++i)
      scope.captured[inputs[i].value] = captured[i];
    return scope;
  }

  absl::Status AddBranch(const GraphScope& outer, int id,
                         std::string_view which) {
    const Node& node = outer.graph.nodes[id];
    FERRITE_ASSIGN_OR_RETURN(const Graph graph,
                             Prepare(*node.Get<GraphRef>(which)));
    GraphScope scope = Enter(outer, graph, std::span(node.operands).subspan(1));
    return AddGraph(scope, [&](Pending& last) {
      for (int i = 0; i < std::ssize(graph.outputs); ++i)
        last.segment.Write(last.segment.Import(scope, graph.outputs[i].value),
                           outer.buffers.at({id, i}));
      for (const auto& [size, result, axis] : DefinedExtents(node))
        last.set.values.emplace_back(
            NameOf(outer.sizes.at(size)),
            scope.TypeOf(graph.outputs[result].value).shape[axis]);
    });
  }

  absl::Status AddBranches(const GraphScope& scope, int id,
                           const Expr& condition) {
    const int to_else = linker_.AddControl(Jump{.unless = condition});
    FERRITE_RETURN_IF_ERROR(AddBranch(scope, id, "then"));
    const int to_end = linker_.AddControl(Jump());
    linker_.Land(to_else);
    FERRITE_RETURN_IF_ERROR(AddBranch(scope, id, "else"));
    linker_.Land(to_end);
    return absl::OkStatus();
  }

  absl::Status AddLoop(const GraphScope& outer, int id, Entry entry) {
    const Node& node = outer.graph.nodes[id];
    const Loop loop(node);
    std::vector<int> results;
    for (int i = 0; i < std::ssize(node.results); ++i)
      results.push_back(outer.buffers.at({id, i}));
    const Expr index = outer.sizes.at(loop.index);
    const Expr left =
        loop.count ? Substitute(*loop.count, outer.sizes) - index : 1;
    const Expr goes_on = loop.first == 0 ? 1 : linker_.AddSize("goes_on", 1);
    if (loop.first == 1)
      entry.start.values.emplace_back(NameOf(goes_on), entry.condition);
    linker_.AddControl(std::move(entry.start), results);
    // Its body could not be scheduled, as nothing fits into an empty stack.
    if (left == -index) return absl::OkStatus();
    const int test = linker_.AddControl(
        Jump{.unless = loop.first == 0 ? left : Min(goes_on, left)});

    FERRITE_ASSIGN_OR_RETURN(const Graph body, Prepare(loop.body));
    GraphScope scope =
        Enter(outer, body,
              std::span(node.operands).subspan(loop.first + loop.carried));
    for (int i = 0; i < loop.carried; ++i)
      scope.buffers[body.inputs[i].value] = results[i];
    SetSizes next = {{{NameOf(index), index + 1}}};
    std::map<int, int> moves;
    FERRITE_RETURN_IF_ERROR(AddGraph(scope, [&](Pending& last) {
      moves = WriteResults(scope, loop, results, last.segment);
      if (loop.first == 1)
        next.values.emplace_back(NameOf(goes_on),
                                 Condition(scope, body.outputs[0].value, last));
    }));

    SegmentBuilder copies(linker_.plan(), scope.checked);
    for (const auto& [from, to] : moves) copies.Write(copies.Read(from), to);
    for (const auto& [size, result, axis] : DefinedExtents(node)) {
      const bool is_stacked = result >= loop.carried;
      const Expr old = outer.sizes.at(size);
      const Expr extent = scope.TypeOf(body.outputs[loop.first + result].value)
                              .shape[axis - (is_stacked ? 1 : 0)];
      next.values.emplace_back(NameOf(old), extent);
      if (is_stacked)
        copies.builder().Require(
            {Min(index, 1) * (extent - old), true,
             "what a loop stacks must have one shape in all iterations"});
    }
    FERRITE_RETURN_IF_ERROR(linker_.AddSegment(scope, std::move(copies)));
    linker_.AddControl(std::move(next));
    linker_.AddControl(Jump{.target = test}, results);
    linker_.Land(test);
    return absl::OkStatus();
  }

  // A carried value is updated in place, unless its shape changes. Then it is
  // written elsewhere, and the result says from where to where it must move.
  std::map<int, int> WriteResults(const GraphScope& scope, const Loop& loop,
                                  std::span<const int> results,
                                  SegmentBuilder& segment) {
    const Expr index = scope.outer->sizes.at(loop.index);
    std::map<int, int> moves;
    for (int i = 0; i < std::ssize(results); ++i) {
      const Value value =
          segment.Import(scope, scope.graph.outputs[loop.first + i].value);
      TensorType type = segment.builder().type(value);
      const TensorType whole = linker_.plan().buffers[results[i]].type;
      if (i >= loop.carried) {
        type.shape.insert(type.shape.begin(),
                          loop.first == 0 ? whole.shape[0] : index + 1);
        segment.Overwrite(WithRow(segment.builder(),
                                  segment.Read(results[i], type), index, value),
                          results[i]);
      } else if (type == whole) {
        segment.Overwrite(value, results[i]);
      } else {
        const int next = linker_.AddBuffer(scope, type);
        segment.Write(value, next);
        moves[next] = results[i];
      }
    }
    return moves;
  }

  Linker& linker_;
};

}  // namespace

absl::StatusOr<Plan> ScheduleControlFlow(Plan plan,
                                         const ScheduleContext& context,
                                         SegmentScheduler schedule) {
  Linker linker(std::move(plan), context, std::move(schedule));
  FERRITE_RETURN_IF_ERROR(ControlFlow(linker).AddProgram());
  return std::move(linker).Finish();
}

}  // namespace ferrite
