// Random branches, loops and data sizes. What decides their course is exact, so
// that bounds.h can follow it.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/testing/random_steps.h"
#include "ferrite/ir/testing/sketch.h"

namespace ferrite {
namespace {

Value Flat(Sketch& s, Value x) {
  return s.Call("reshape", {x}, {{"shape", Product(s.shape(x))}});
}

Value Flags(Sketch& s, const Shape& shape) {
  return s.Call("lt", {s.IndexInput({DType::kI32, shape}, 0, 2), 2});
}

Value Branch(Sketch& s, Value x);
Value Repeat(Sketch& s, Value x);

class Body {
 public:
  explicit Body(Sketch& outer) : sketch_(outer, builder_) {}

  Sketch& sketch() { return sketch_; }
  Builder& builder() { return builder_; }

  // Returns something of x's type, and then something of any.
  std::pair<Value, Value> Draw(Value x) {
    Sketch& s = sketch_;
    s.Keep(x);
    for (int64_t steps = s.Between(0, 3); steps > 0; --steps) {
      const RandomStep step =
          s.Chance(12) ? s.Pick({Branch, Repeat}) : PickPlainStep(s);
      s.Keep(step(s, s.PickValue()));
    }
    const Value like =
        s.Chance(10) ? x : s.Cast(Blend(s, x, s.PickPartner(x)), s.dtype(x));
    return {like, s.PickValue()};
  }

  GraphRef Finish(const std::vector<Value>& outputs) {
    for (const Value output : outputs) sketch_.Output(output);
    Graph graph = std::move(builder_).Build().value();
    RemoveUnusedSizes(graph);
    return std::make_shared<const Graph>(std::move(graph));
  }

 private:
  Builder builder_{""};
  Sketch sketch_;
};

Value Branch(Sketch& s, Value x) {
  const Value condition = s.Chance(20) ? s.Call("full", {},
                                                {{"shape", Shape()},
                                                 {"value", s.PickExtent(2)},
                                                 {"dtype", DType::kBool}})
                                       : Flags(s, {});
  const auto draw = [&](Body& body, Value own) {
    const auto [like, other] = body.Draw(own);
    std::vector<Value> outputs = {like};
    if (!s.is_nested())
      outputs.push_back(
          Flat(body.sketch(), body.sketch().Cast(other, s.dtype(x))));
    return outputs;
  };
  // Each takes the inputs of the other too.
  const auto catch_up = [](Body& body, Body& other) {
    std::vector<Value> inputs;
    const std::vector<Operand>& all = other.sketch().captured();
    for (size_t i = body.sketch().captured().size(); i < all.size(); ++i)
      inputs.push_back(body.sketch().Capture(std::get<Value>(all[i])));
    return inputs;
  };
  Body yes(s);
  const std::vector<Value> first = draw(yes, yes.sketch().Capture(x));
  Body no(s);
  const std::vector<Value> second = draw(no, catch_up(no, yes)[0]);
  catch_up(yes, no);

  std::vector<Operand> operands = yes.sketch().captured();
  operands.insert(operands.begin(), condition);
  const std::vector<Value> results =
      s.Apply("if", operands,
              {{"then", yes.Finish(first)}, {"else", no.Finish(second)}});
  if (results.size() > 1) s.Output(results[1]);
  return results[0];
}

Value Repeat(Sketch& s, Value x) {
  const bool is_counted = s.is_nested() || s.Chance(50);
  const Expr count = s.PickExtent(4);
  Body body(s);
  Sketch& inner = body.sketch();
  const Expr index = body.builder().Size(s.NewName("t"));
  Value own = inner.Capture(x);
  // The second trades places with the first, or else grows.
  const bool grows = !is_counted && s.Chance(50);
  const Value second =
      grows ? body.builder().Input(s.NewName("x"),
                                   {s.dtype(x), {Expr::Symbol(s.NewName("n"))}})
            : inner.Capture(x);
  if (s.Chance(50))
    own = inner.Cast(
        Blend(inner, own,
              inner.Call("full", {}, {{"shape", Shape()}, {"value", index}})),
        s.dtype(x));
  const auto [like, other] = body.Draw(own);
  std::vector<Value> outputs = {
      grows ? like : second,
      grows ? inner.Call("concat", {second, Flat(inner, own)}) : like, other};
  if (!is_counted)
    outputs.insert(
        outputs.begin(),
        inner.Call("lt", {index, inner.IndexInput({DType::kI64, {}}, 0, 3)}));

  std::vector<Operand> operands = inner.captured();
  if (grows) operands.insert(operands.begin() + 1, Flat(s, x));
  if (!is_counted) operands.insert(operands.begin(), Flags(s, {}));
  Attributes attributes = {
      {"body", body.Finish(outputs)}, {"carried", 2}, {"defines", index}};
  if (is_counted || s.Chance(30)) attributes["count"] = count;
  const std::vector<Value> results =
      s.Apply(is_counted ? "for" : "while", operands, attributes);
  for (size_t i = 1; i < results.size(); ++i)
    is_counted ? s.Keep(results[i]) : s.Output(results[i]);
  return results[0];
}

Value Truncate(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  Shape shape = s.shape(x);
  Expr& extent = shape[s.Between(0, s.rank(x) - 1)];
  extent = s.ReadSize(extent);
  return s.Call("window", {x},
                {{"start", Shape(shape.size())},
                 {"step", Shape(shape.size(), 1)},
                 {"shape", shape}});
}

Value Choose(Sketch& s, Value x) {
  const Value flags = Flags(s, s.shape(x));
  s.Output(s.Chance(50) ? s.Call("masked_select", {x, flags})
                        : s.Call("nonzero", {flags}));
  return x;
}

}  // namespace

RandomStep PickControlStep(Sketch& sketch) {
  return sketch.Pick(
      {Branch, Branch, Repeat, Repeat, Repeat, Truncate, Truncate, Choose});
}

}  // namespace ferrite
