// Random updates of state, with readers before and after.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/testing/random_steps.h"
#include "ferrite/ir/testing/sketch.h"

namespace ferrite {
namespace {

// Each returns a new version of `state`, which has its type. `x` has that too,
// and may come from an old version.
using Update = Value (*)(Sketch& s, Value state, Value x);

Value Slice(Sketch& s, Value x, int axis, const Expr& start,
            const Expr& count) {
  Shape starts(s.rank(x)), shape = s.shape(x);
  starts[axis] = start;
  shape[axis] = count;
  return s.Call(
      "window", {x},
      {{"start", starts}, {"step", Shape(shape.size(), 1)}, {"shape", shape}});
}

Value Blended(Sketch& s, Value state, Value x) {
  return s.Cast(Blend(s, state, x), s.dtype(state));
}

Value Replaced(Sketch& /*s*/, Value /*state*/, Value x) { return x; }

Value Flipped(Sketch& s, Value state, Value /*x*/) {
  if (s.rank(state) == 0) return state;
  return s.Call("flip", {state},
                {{"axis", Expr(s.Between(0, s.rank(state) - 1))}});
}

Value Scattered(Sketch& s, Value state, Value x) {
  if (s.rank(state) == 0) return state;
  const int axis = s.Between(0, s.rank(state) - 1);
  const Expr extent = s.shape(state)[axis];
  if (s.Least(extent) == 0) return state;
  const Value values = Slice(
      s, x, axis, 0, std::min<int64_t>(s.Least(extent), s.Pick({1, 1, 3})));
  const Value indices =
      s.IndexInput({DType::kI64, s.shape(values)}, 0, extent - 1);
  return s.Call(s.Pick({"put_along_axis", "max_along_axis"}),
                {state, values, indices}, {{"axis", Expr(axis)}});
}

Value InSlice(Sketch& s, Value state, Value x) {
  if (s.rank(state) == 0) return state;
  const int axis = s.Between(0, s.rank(state) - 1);
  const Expr extent = s.shape(state)[axis];
  if (s.Least(extent) == 0) return state;
  const int64_t start = s.Between(0, s.Least(extent) - 1);
  const int64_t count = s.Between(1, s.Least(extent) - start);
  const Expr rest = extent - start - count;
  const Update inner = s.Pick({Blended, Replaced, Flipped, Scattered, InSlice});
  const Value old = Slice(s, state, axis, start, count);
  const Value part = inner(s, old, Slice(s, x, axis, 0, count));
  if (s.Chance(40)) {
    const Value before = Slice(s, state, axis, 0, start);
    return s.Call("concat",
                  {before, part, Slice(s, state, axis, start + count, rest)},
                  {{"axis", Expr(axis)}});
  }
  Shape before(s.rank(state)), after = before;
  before[axis] = start;
  after[axis] = rest;
  const auto placed = [&](Value piece) {
    return s.Call("pad", {piece, false},
                  {{"before", before}, {"after", after}});
  };
  const Value mask =
      placed(s.Call("full", {}, {{"shape", s.shape(part)}, {"value", true}}));
  return s.Call("where", {mask, placed(part), state});
}

}  // namespace

Value UpdateState(Sketch& s, Value x) {
  const auto is_late = [&](const Expr& size) { return s.DependsOnData(size); };
  if (s.is_nested() || std::ranges::any_of(s.shape(x), is_late)) return x;
  const Value input = s.StateInput({s.dtype(x), s.shape(x)});
  std::vector<Value> versions = {input};
  for (int64_t count = s.Between(0, 3); count > 0; --count) {
    const Update update = s.Pick(
        {Blended, Replaced, Flipped, Scattered, Scattered, InSlice, InSlice});
    s.Keep(versions.back());
    const Value source = s.Chance(40) ? s.Pick(versions) : x;
    versions.push_back(update(s, versions.back(), source));
  }
  s.Overwrite(versions.back(), input);
  return s.Chance(30) ? Blended(s, versions.back(), s.Pick(versions))
                      : versions.back();
}

}  // namespace ferrite
