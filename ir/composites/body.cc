#include "ferrite/ir/composites/body.h"

#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

Body::Body(Call& call) : outer_(call.emitter()), emitter_(outer_.registry()) {
  emitter_.graph().name = "body";
}

Expr Body::Import(Expr expr) {
  expr.ForEachLeaf(
      [&](const Atom& size) { emitter_.sizes().Declare(size.name); });
  return expr;
}

Var Body::Input(const TensorType& type) {
  for (const Expr& extent : type.shape) Import(extent);
  std::vector<GraphInput>& inputs = emitter_.graph().inputs;
  const std::string name = emitter_.sizes().Fresh("x").ToString();
  const std::vector<Value> added =
      emitter_.Add({.op = "input", .results = {type}, .names = {name}});
  inputs.push_back(
      {name, added.empty() ? Value() : added[0], DenseStrides(type.shape)});
  return {emitter_, inputs.back().value};
}

GraphRef Body::Finish(std::initializer_list<Var> outputs) {
  Graph& graph = emitter_.graph();
  for (const Var output : outputs)
    graph.outputs.push_back({absl::StrCat("y", graph.outputs.size()), output,
                             AxisRange(0, output.rank())});
  outer_.Check(emitter_.status());
  return std::make_shared<const Graph>(std::move(graph));
}

}  // namespace ferrite
