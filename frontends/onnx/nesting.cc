// The members of Tracer that concern subgraphs.

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/dead_code.h"

namespace ferrite::onnx {

Tracer::Tracer(std::string name, Tracer& outer)
    : builder_(std::move(name)), outer_(&outer), examples_(outer.examples_) {
  const Graph& graph = outer.builder_.graph();
  for (const std::string& size : graph.sizes) builder_.Size(size);
  for (const auto& [size, node] : FindDefinitions(graph)) builder_.Size(size);
}

Var Tracer::Capture(Var var) {
  if (&var.tracer() == this) return var;
  var = outer_->Capture(var);
  if (const auto found = captures_.find(var); found != captures_.end())
    return found->second;
  const Known* known = outer_->Find(var);
  if (known == nullptr) captured_.push_back(var);
  const Var inner = known ? Literal(*known, var.type()) : Parameter(var.type());
  return captures_.emplace(var, AsNarrow(inner, outer_->NarrowTypeOf(var)))
      .first->second;
}

Expr Tracer::CountIterations() {
  return iteration_.emplace(
      builder_.Size(outer_->builder_.NewSize("step").ToString()));
}

GraphRef Tracer::Finish(std::span<const Var> outputs) {
  for (const Var output : outputs)
    builder_.Output(absl::StrCat("out", builder_.graph().outputs.size()),
                    output);
  outer_->Fail(status());
  absl::StatusOr<Graph> graph = std::move(builder_).Build();
  if (graph.ok()) graph = RemoveDeadCode(*std::move(graph));
  outer_->Fail(graph.status());
  if (!graph.ok()) return nullptr;
  RemoveUnusedSizes(*graph);
  return std::make_shared<const Graph>(*std::move(graph));
}

Var Tracer::RandomKey(const double* seed) {
  constexpr int64_t kOdd = 0x9e3779b97f4a7c1;
  // A seed has the bits of an f32, so the others lie above all those.
  const int64_t first = seed
                            ? std::bit_cast<uint32_t>(static_cast<float>(*seed))
                            : (int64_t{1} << 32) + root().random_keys_++;
  Var key = {*this, builder_.Call("splat", {},
                                  {{"value", first}, {"dtype", DType::kI64}})};
  for (const Tracer* loop = this; loop != nullptr; loop = loop->outer_) {
    if (loop->iteration_) key = key * kOdd + *loop->iteration_;
  }
  return key;
}

}  // namespace ferrite::onnx
