#include "ferrite/ir/testing/sketch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/edge_values.h"
#include "ferrite/ir/testing/random_program.h"

namespace ferrite {
namespace {

// Around the widths of vectors, warps, blocks and tiles.
constexpr auto kExtents = std::to_array<int64_t>(
    {1,   2,   3,   4,   5,    6,    7,    8,    9,    12,   15,    16,
     17,  24,  31,  32,  33,   63,   64,   65,   100,  127,  128,   129,
     255, 256, 257, 768, 1001, 1024, 1025, 4096, 4099, 9000, 33001, 65536});

constexpr int kMostAxes = 5;

bool BroadcastsTo(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(
             from.rbegin(), from.rend(), to.rbegin(),
             [](const Expr& a, const Expr& b) { return a == b || a == 1; });
}

}  // namespace

Sketch::Sketch(uint64_t seed, Builder& builder, std::span<Arguments> calls)
    : seed_(seed),
      random_(Random(seed).Bits()),
      builder_(builder),
      calls_(calls),
      budget_(Chance(6) ? 70000 : Pick({60, 600, 600, 3000, 3000, 12000})),
      symbolic_percent_(Pick({0, 0, 30, 80})) {}

Sketch::Sketch(Sketch& outer, Builder& builder)
    : seed_(outer.seed_),
      random_(outer.random_.Bits()),
      builder_(builder),
      calls_(outer.calls_),
      budget_(outer.budget_),
      symbolic_percent_(outer.symbolic_percent_),
      outer_(&outer) {
  for (const auto& [size, value] : root().sizes_[0]) builder_.Size(size);
}

std::vector<int> Sketch::PickPermutation(int count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < count; ++i) std::swap(order[i], order[Between(0, i)]);
  return order;
}

DType Sketch::PickType(Domain domain) {
  while (true) {
    const DType type = Chance(35) ? DType::kF32 : Pick(kRealDTypes);
    // Bounds need infinities, which most 8-bit floats lack.
    if (Contains(domain, type) && !IsFloat8(type)) return type;
  }
}

Expr Sketch::PickExtent(int64_t limit) {
  const auto up_to = [this](int64_t most, int empty_percent) -> int64_t {
    const auto count =
        std::ranges::upper_bound(kExtents, most) - kExtents.begin();
    if (count == 0 || Chance(empty_percent)) return 0;
    const int64_t first = Chance(30) ? count * 3 / 4 : 0;
    return kExtents[Between(first, count - 1)];
  };
  if (!Chance(symbolic_percent_)) return up_to(limit, 1);
  const int64_t scale = limit >= 8 && Chance(20) ? Pick({2, 3, 8}) : 1;
  const int64_t most = up_to(limit / scale, 0);
  const Expr size = NewSize([&](const SizeBindings& sizes) {
    return &sizes == root().sizes_.data() ? most : up_to(most, 6);
  });
  return size * scale + (Chance(10) ? 1 : 0);
}

Shape Sketch::PickShape() {
  Shape shape(Chance(2) ? 0 : Pick({1, 2, 2, 2, 2, 3, 3, 3, 4}), 1);
  Expr last = 1;
  for (const int axis : PickPermutation(std::ssize(shape))) {
    const int64_t room = std::max<int64_t>(
        budget_ / std::max<int64_t>(Most(Product(shape)), 1), 3);
    // Equal extents let a tensor meet its own transpose.
    const bool repeat = last != 1 && Most(last) <= room && Chance(30);
    last = shape[axis] = repeat ? last : PickExtent(room);
  }
  return shape;
}

Value Sketch::PickValue() {
  return Chance(65) ? kept_.back().value : Pick(kept_).value;
}

Value Sketch::PickPartner(Value x) {
  Shape wanted = shape(x);
  std::vector<Value> fitting;
  for (const Kept& kept : kept_) {
    if (kept.value != x && BroadcastsTo(shape(kept.value), wanted)) {
      fitting.push_back(kept.value);
    }
  }
  if (!fitting.empty() && Chance(65)) return Pick(fitting);
  if (Chance(50)) {
    wanted.erase(wanted.begin(), wanted.begin() + Between(0, rank(x)) / 2);
    for (Expr& extent : wanted) extent = Chance(40) ? 1 : extent;
  }
  return Input({Chance(75) ? dtype(x) : PickType(), wanted});
}

std::string Sketch::NewName(std::string_view kind) {
  return absl::StrCat("s", seed_, "_", std::string(kind), root().names_++);
}

Expr Sketch::NewSize(absl::FunctionRef<int64_t(const SizeBindings&)> value) {
  if (outer_ != nullptr)
    return builder_.Size(outer_->NewSize(value).ToString());
  const std::string name = NewName("n");
  for (size_t i = 0; i < calls_.size(); ++i)
    calls_[i].sizes[name] =
        sizes_[i].emplace(name, value(sizes_[i])).first->second;
  return builder_.Size(name);
}

Expr Sketch::ReadSize(const Expr& limit) {
  const std::string name = NewName("k");
  for (SizeBindings& sizes : root().sizes_)
    sizes[name] = Chance(20) ? *limit.Evaluate(sizes)
                             : Between(0, *limit.Evaluate(sizes));
  Expr size = Expr::Symbol(name);
  Call("read_size", {IndexInput({DType::kI32, {}}, size, size)},
       {{"defines", size}});
  return size;
}

bool Sketch::DependsOnData(const Expr& size) const {
  return !size.Evaluate(calls_[0].sizes).has_value();
}

Value Sketch::Capture(Value outer) {
  captured_.emplace_back(outer);
  return builder_.Input(NewName("x"), outer_->builder_.type(outer));
}

std::vector<Expr> Sketch::PickStrides(const Shape& shape) {
  if (shape.empty() || Chance(55)) return DenseStrides(shape);
  const int64_t axis = Between(0, std::ssize(shape) - 1);
  const std::vector<int> order =
      Chance(60) ? PickPermutation(std::ssize(shape)) : std::vector<int>();
  Shape stored = shape;
  if (Chance(40)) stored[axis] += Pick({1, 3, 8});
  std::vector<Expr> strides = DenseStrides(stored, order);
  if (Chance(15)) {
    for (Expr& stride : strides) stride *= 2;
  }
  if (Chance(20)) strides[axis] = Pick({0, 0, 1});
  if (Chance(symbolic_percent_ / 2)) {
    strides[axis] = NewSize([&](const SizeBindings& sizes) {
      return *strides[axis].Evaluate(sizes);
    });
  }
  return strides;
}

// Small multiples of a quarter tie often and add up exactly in any order. Rows
// of one sign show up a wrong identity in idle lanes.
void Sketch::FillWithNumbers(Tensor& tensor) {
  const bool is_float = IsFloat(tensor.dtype());
  const bool rough = Chance(30);
  const int64_t shift = Pick({0, 0, 0, -17, 17});
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t small = Between(-16, 16) + shift;
    if (tensor.dtype() == DType::kBool) {
      tensor.Set(i, small < shift / 8);
    } else if (is_float) {
      tensor.Set(i, rough ? random_.Normal() : static_cast<double>(small) / 4);
    } else {
      tensor.Set(i, rough ? static_cast<int64_t>(random_.Bits()) : small);
    }
  }
  if (tensor.size() == 0 || !Chance(30)) return;
  const std::vector<uint64_t> edges = EdgeValues(tensor.dtype());
  for (int64_t count = Between(1, 6); count > 0; --count) {
    // Runs fill whole vectors, and the ends are where the masks are.
    const int64_t last = tensor.size() - 1;
    const int64_t start = Pick({int64_t{0}, last, Between(0, last)});
    const int64_t stop = std::min(start + Pick({0, 0, 0, 40}), last);
    const uint64_t bits =
        is_float && Chance(60)
            ? Encode(Pick({HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -0.0, double{NAN}}),
                     tensor.dtype())
            : Pick(edges);
    for (int64_t i = start; i <= stop; ++i) tensor.SetBits(i, bits);
  }
}

Value Sketch::NewInput(
    const TensorType& type, const std::vector<Expr>& strides,
    absl::FunctionRef<void(Tensor&, const SizeBindings&)> fill) {
  if (outer_ != nullptr) return Capture(outer_->NewInput(type, strides, fill));
  if (std::ranges::any_of(type.shape, [&](const Expr& extent) {
        return DependsOnData(extent);
      })) {
    Shape whole;
    for (const Expr& extent : type.shape) whole.emplace_back(Most(extent));
    return Call("window",
                {NewInput({type.dtype, whole}, DenseStrides(whole), fill)},
                {{"start", Shape(whole.size())},
                 {"step", Shape(whole.size(), 1)},
                 {"shape", type.shape}});
  }
  for (size_t i = 0; i < calls_.size(); ++i) {
    Tensor tensor =
        *Tensor::Zeros(type.dtype, *EvaluateSizes(type.shape, sizes_[i]));
    fill(tensor, sizes_[i]);
    calls_[i].inputs.push_back(
        *AsStored(tensor, *EvaluateSizes(strides, sizes_[i])));
  }
  return builder_.Input(NewName("x"), type, strides);
}

Value Sketch::Input(const TensorType& type) {
  return NewInput(
      type, PickStrides(type.shape),
      [this](Tensor& tensor, const SizeBindings&) { FillWithNumbers(tensor); });
}

Value Sketch::StateInput(const TensorType& type) {
  const std::vector<int> order =
      Chance(30) ? PickPermutation(std::ssize(type.shape)) : std::vector<int>();
  return NewInput(
      type, DenseStrides(type.shape, order),
      [this](Tensor& tensor, const SizeBindings&) { FillWithNumbers(tensor); });
}

Value Sketch::IndexInput(const TensorType& type, const Expr& low,
                         const Expr& high) {
  return NewInput(type, PickStrides(type.shape),
                  [&](Tensor& tensor, const SizeBindings& sizes) {
                    const int64_t first = *low.Evaluate(sizes),
                                  last = *high.Evaluate(sizes);
                    for (int64_t i = 0; i < tensor.size(); ++i) {
                      tensor.Set(i, Between(first, last));
                    }
                  });
}

Value Sketch::Constant(DType dtype, std::vector<int64_t> shape) {
  Tensor data = *Tensor::Zeros(dtype, std::move(shape));
  FillWithNumbers(data);
  return builder_.Constant(std::move(data));
}

std::vector<Value> Sketch::Apply(std::string_view op,
                                 const std::vector<Operand>& operands,
                                 Attributes attributes) {
  for (Kept& kept : kept_) {
    kept.used |= std::ranges::count(operands, Operand(kept.value)) > 0;
  }
  std::vector<Value> results =
      builder_.Apply(op, operands, std::move(attributes));
  // The builder has kept the error.
  if (results.empty()) results.emplace_back();
  return results;
}

Value Sketch::Call(std::string_view op, const std::vector<Operand>& operands,
                   Attributes attributes) {
  return Apply(op, operands, std::move(attributes))[0];
}

Value Sketch::Cast(Value x, DType type) {
  return dtype(x) == type ? x : Call("cast", {x}, {{"dtype", type}});
}

Value Sketch::Coerce(Value x, Domain domain) {
  return Contains(domain, dtype(x)) ? x : Cast(x, PickType(domain));
}

int64_t Sketch::Least(const Expr& size) const { return -Most(-size); }

int64_t Sketch::Most(const Expr& size) const {
  int64_t most = std::numeric_limits<int64_t>::min();
  for (const SizeBindings& sizes : root().sizes_)
    most = std::max(most, *size.Evaluate(sizes));
  return most;
}

void Sketch::Keep(Value x) {
  const bool fits =
      rank(x) <= kMostAxes && Most(Product(shape(x))) <= 3 * budget_ + 1000;
  if (kept_.empty() || (fits && x != kept_.back().value)) kept_.push_back({x});
}

void Sketch::AddOutputs() {
  kept_.back().used = false;
  for (const Kept& kept : kept_) {
    // Now and then the same value is returned twice.
    for (bool add = !kept.used || Chance(15); add; add = Chance(3)) {
      std::vector<int> order;
      if (Chance(20)) order = PickPermutation(rank(kept.value));
      builder_.Output(NewName("y"), kept.value, std::move(order));
    }
  }
}

}  // namespace ferrite
