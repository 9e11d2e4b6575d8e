#include "ferrite/scheduler/lower/scatter_lowering.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/lower/edits.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;
using Coordinates = ElementLowering::Coordinates;

// Combines tuples of a value and whether it starts a run, within runs.
ScalarFunction WithinRuns(Op op, DType type) {
  auto f = ScalarFunction::OfTwo(std::array{type, DType::kBool});
  constexpr int kEarlier = 0, kLater = 2;
  const int joined = f.Apply(op, {kEarlier, kLater});
  f.results = {f.Apply(Op::kSelect, {kLater + 1, kLater, joined}),
               f.Apply(Op::kOr, {kEarlier + 1, kLater + 1})};
  return f;
}

// The loop whose variable `index` is, but for a size; or else none.
LoopSet CountedLoop(const Expr& index, int loops) {
  for (int loop = 0; loop < loops; ++loop) {
    if (!(index - Expr::Variable(loop)).HasVariables()) return Only(loop);
  }
  return 0;
}

// The same for a value that adds to a variable what only the loops `fixed`
// vary, as positions do that count up from the length of each sample.
LoopSet CountedFromData(const NestBuilder& builder, int value, LoopSet fixed) {
  const Instruction& sum = builder[value];
  if (sum.opcode != Opcode::kPointwise || sum.op != Op::kAdd) return 0;
  const std::vector<LoopSet> depends =
      Dependences({builder.loops(), builder.body()});
  for (const int side : {0, 1}) {
    const Instruction& count = builder[sum.operands[side]];
    if (count.opcode == Opcode::kIndex &&
        (depends[sum.operands[1 - side]] & ~fixed) == 0)
      return CountedLoop(count.index, builder.loops().size());
  }
  return 0;
}

class ScatterLowering {
 public:
  ScatterLowering(int id, int buffer, const Region& region,
                  const absl::flat_hash_map<Value, int>& assigned,
                  NestProgram& program)
      : graph_(*program.graph),
        id_(id),
        node_(graph_.nodes[id]),
        shape_(graph_.type(node_.operands[1]).shape),
        index_rank_(graph_.type(node_.operands[2]).shape.size()),
        buffer_(buffer),
        region_(region),
        assigned_(assigned),
        program_(program) {
    NestBuilder probe({shape_, static_cast<int>(shape_.size())});
    ElementLowering elements = Elements(probe);
    const Coordinates to =
        elements.Locate(node_, LoopVariables(shape_.size()), kNone).at;
    LoopSet plain = 0;  // the axes whose coordinates serve as indices
    for (const Expr& coordinate : to)
      plain |= CountedLoop(coordinate, shape_.size());
    LoopSet own = plain;
    for (const Expr& coordinate : to)
      own |= CountedFromData(probe, elements.IndexValue(coordinate), plain);
    for (int axis = 0; axis < index_rank_; ++axis) {
      const bool is_own = (own & Only(axis)) != 0;
      is_turn_.push_back(!is_own);
      (is_own ? rows_ : turns_).push_back(shape_[axis]);
    }
  }

  void Run(const ScheduleContext& context) {
    if (Product(turns_) == 1 || context.target.threads_per_core == 1)
      return Directly();
    // A word holds both an address and a turn.
    const Expr turns = Product(turns_);
    program_.requirements.push_back(
        {(int64_t{1} << 32) - turns, false,
         "a scatter on a GPU takes at most 2^32 indices that may collide"});
    program_.requirements.push_back(
        {FloorDiv(int64_t{1} << 61, Max(turns, 1)) - Nowhere(), false,
         "for a scatter on a GPU, the elements times the indices that may "
         "collide must be at most 2^61"});
    const int words =
        program_.AddSort(Destinations(), turns, AddressBits(), id_);
    // Each thread takes a chunk if slices are wide, and otherwise each block.
    const int64_t chunk = context.Count(Slice()) >= 8 ? 64 : 1024;
    const bool is_long = context.Hint(turns) > 4 * chunk;
    if (node_.pointwise == kOverwrite || !is_long) return CombineRuns(words);
    CombineCarries(words, chunk, CombineChunks(words, chunk));
  }

 private:
  ElementLowering Elements(NestBuilder& builder) const {
    return {graph_, program_.buffers, assigned_, builder};
  }

  Shape Slice() const { return {shape_.begin() + index_rank_, shape_.end()}; }

  // The rows, then `slice`, then the turns.
  Loops LoopsOver(const Shape& slice, bool turns_in_parallel) const {
    Loops loops = {rows_};
    std::ranges::copy(slice, std::back_inserter(loops.extents));
    loops.extents.push_back(Product(turns_));
    loops.parallel = loops.size() - (turns_in_parallel ? 0 : 1);
    return loops;
  }

  // A position in the values. Without loops over the slice, it is its first.
  Coordinates Position(const Loops& loops, const Expr& turn) const {
    const Coordinates turns = Unflatten(turn, turns_);
    Coordinates at;
    int loop = 0;
    for (const bool is_turn : is_turn_)
      at.push_back(is_turn ? turns[at.size() - loop] : Expr::Variable(loop++));
    while (loop + 1 < loops.size()) at.push_back(Expr::Variable(loop++));
    at.resize(shape_.size());
    return at;
  }

  Expr Address(const Coordinates& at) const {
    return region_.origin + Dot(at, region_.strides);
  }

  // Where the words of a nest's current row start.
  Expr RowStart() const {
    return Dot(LoopVariables(rows_.size()), DenseStrides(rows_)) *
           Product(turns_);
  }

  // A word is `address * Radix() + turn`.
  Expr Radix() const {
    const Expr turns = Product(turns_);
    if (turns.is_constant()) return PowerAbove(turns.constant_term());
    constexpr int64_t kRoom = int64_t{1} << 29;
    return Nowhere().AsConstant().value_or(kRoom) < kRoom ? int64_t{1} << 32
                                                          : Max(turns, 1);
  }

  // Those in which the words' addresses can differ.
  KeyBits AddressBits() const {
    const std::optional<int64_t> radix = Radix().AsConstant(),
                                 end = Nowhere().AsConstant();
    if (!radix) return {};
    int64_t unit = end.value_or(1);
    for (const int axis : node_.GetAxes("axes"))
      unit = std::gcd(unit, region_.strides[axis].AsConstant().value_or(1));
    unit = std::gcd(unit, region_.origin.AsConstant().value_or(1));
    const int first = std::countr_zero<uint64_t>(*radix);
    return {
        first + std::countr_zero<uint64_t>(std::max<int64_t>(unit, 1)),
        end ? std::min(first + static_cast<int>(std::bit_width<uint64_t>(*end)),
                       64)
            : 64};
  }

  // The address that stands for a bad index.
  Expr Nowhere() const { return Product(program_.buffers[buffer_].type.shape); }

  // For a point that has the element of `load` to itself.
  void Update(NestBuilder& builder, Instruction load, int value) const {
    if (node_.pointwise != kOverwrite)
      value = builder.Apply(node_.pointwise, {builder.Add(load), value});
    load.opcode = Opcode::kStore;
    load.write = Write::kUpdate;
    load.operands = {value};
    builder.Add(std::move(load));
  }

  void Emit(NestBuilder builder, const ElementLowering& elements) {
    std::vector<int> nodes = elements.nodes();
    nodes.push_back(id_);
    program_.nests.push_back(std::move(builder).Finish(std::move(nodes)));
  }

  void Directly() {
    const Loops loops = LoopsOver(Slice(), Product(turns_) == 1);
    NestBuilder builder(loops);
    ElementLowering elements = Elements(builder);
    const Coordinates at = Position(loops, Expr::Variable(loops.size() - 1));
    const auto [to, valid] = elements.Locate(node_, at, kNone);
    const int value = elements.Element(node_.operands[1], at);
    Instruction access = elements.LoadOf(buffer_, Address(to), valid);
    if (loops.has_reduced()) {
      access.opcode = Opcode::kStore;
      access.op = node_.pointwise;
      access.write = Write::kInOrder;
      access.operands = {value};
      builder.Add(std::move(access));
    } else {
      Update(builder, std::move(access), value);
    }
    Emit(std::move(builder), elements);
  }

  // Returns a buffer with a word for each turn of each row.
  int Destinations() {
    const int words =
        program_.AddTemporary({DType::kU64, {Product(rows_), Product(turns_)}});
    const Loops loops = LoopsOver({}, /*turns_in_parallel=*/true);
    const Expr turn = Expr::Variable(loops.size() - 1);
    NestBuilder builder(loops);
    ElementLowering elements = Elements(builder);
    const auto [to, valid] =
        elements.Locate(node_, Position(loops, turn),
                        builder.NonNegative(Product(Slice()) - 1));
    const auto index = [&](const Expr& value) {
      return builder.Index(value, DType::kI64);
    };
    const int address = builder.Apply(
        Op::kSelect,
        {valid, elements.IndexValue(Address(to)), index(Nowhere())});
    const int word = builder.Apply(
        Op::kAdd,
        {builder.Apply(Op::kMul, {address, index(Radix())}), index(turn)});
    builder.Store(words, RowStart() + turn, builder.Cast(word, DType::kU64));
    Emit(std::move(builder), elements);
    return words;
  }

  // Where an element of the slice lies, from the slice's first.
  Expr WithinSlice() const {
    const std::vector<int> axes = node_.GetAxes("axes");
    Coordinates at;
    int loop = rows_.size();
    for (int axis = 0; axis < std::ssize(node_.results[0].shape); ++axis) {
      at.push_back(
          std::ranges::binary_search(axes, axis) ? 0 : Expr::Variable(loop++));
    }
    return Dot(at, region_.strides);
  }

  // The sorted words of a row, as a point of a nest sees them.
  class Words {
   public:
    Words(const ScatterLowering& scatter, int buffer, Loops loops, Expr rank)
        : builder(std::move(loops)),
          elements(scatter.Elements(builder)),
          scatter_(scatter),
          buffer_(buffer),
          rank_(std::move(rank)) {}

    Expr Turn() {
      return elements.Gathered(Field(Op::kFmod, 0), Product(scatter_.turns_));
    }

    // True if the word so many steps on exists, and goes where this one does.
    int SharesRun(int64_t steps) {
      return builder.Both(Exists(steps),
                          builder.Apply(Op::kEq, {Address(0), Address(steps)}));
    }
    int EndsRun(int64_t steps) {
      return builder.Apply(Op::kNot, {SharesRun(steps)});
    }

    // Combines `value` along the run so far, whose words lie `steps` apart.
    int ScanRun(int value, int64_t steps) {
      return builder.Scan(std::make_shared<ScalarFunction>(WithinRuns(
                              scatter_.node_.pointwise, builder[value].type)),
                          {value, EndsRun(-steps)})[0];
    }

    void UpdateWhere(int condition, int value) {
      const Expr nowhere = scatter_.Nowhere();
      const int valid = builder.Both(
          Exists(0),
          builder.Apply(Op::kLt,
                        {Address(0), builder.Index(nowhere, DType::kI64)}));
      const Expr address =
          elements.Gathered(Address(0), nowhere) + scatter_.WithinSlice();
      scatter_.Update(builder,
                      elements.LoadOf(scatter_.buffer_, address,
                                      builder.Both(condition, valid)),
                      value);
    }

    NestBuilder builder;
    ElementLowering elements;

   private:
    int Exists(int64_t steps) {
      const int within =
          builder.NonNegative(Product(scatter_.turns_) - 1 - rank_ - steps);
      return builder.Both(builder.NonNegative(rank_ + steps), within);
    }
    int Address(int64_t steps) { return Field(Op::kTruncDiv, steps); }
    int Field(Op op, int64_t steps) {
      const int word = builder.Add(elements.LoadOf(
          buffer_, scatter_.RowStart() + rank_ + steps, Exists(steps)));
      const int radix = builder.Cast(
          builder.Index(scatter_.Radix(), DType::kI64), DType::kU64);
      return builder.Cast(builder.Apply(op, {word, radix}), DType::kI64);
    }

    const ScatterLowering& scatter_;
    const int buffer_;
    const Expr rank_;
  };

  // Writes the value of each run that ends in the nest, and returns that of the
  // run so far.
  int Combine(Words& words) const {
    int value = words.elements.Element(
        node_.operands[1], Position(words.builder.loops(), words.Turn()));
    if (node_.pointwise != kOverwrite) value = words.ScanRun(value, 1);
    words.UpdateWhere(words.EndsRun(1), value);
    return value;
  }

  void CombineRuns(int buffer) {
    const Loops loops = LoopsOver(Slice(), node_.pointwise == kOverwrite);
    Words words(*this, buffer, loops, Expr::Variable(loops.size() - 1));
    Combine(words);
    Emit(std::move(words.builder), words.elements);
  }

  // Where the carry of the chunk that `loop` counts lies, for this row and this
  // element of the slice.
  Expr CarryAt(int carries, int loop) const {
    return Dot(LoopVariables(loop + 1), program_.buffers[carries].strides);
  }

  // Returns a buffer with what each chunk has of the run at its end.
  int CombineChunks(int buffer, int64_t chunk) {
    Loops loops = LoopsOver(Slice(), /*turns_in_parallel=*/true);
    const int last = loops.size() - 1;
    loops.extents[last] = CeilDiv(loops.extents[last], chunk);
    std::vector<int> order(loops.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + std::ssize(rows_), order.end() - 1,
                order.end());
    const int carries =
        program_.AddTemporary({node_.results[0].dtype, loops.extents}, order);
    loops.extents.emplace_back(chunk);
    const Expr within = Expr::Variable(last + 1);
    Words words(*this, buffer, loops, chunk * Expr::Variable(last) + within);
    const int value = Combine(words);
    words.builder.Add(
        {.opcode = Opcode::kStore,
         .type = words.builder[value].type,
         .operands = {value},
         .buffer = carries,
         .index = CarryAt(carries, last),
         .mask = words.builder.NonNegative(within - (chunk - 1))});
    Emit(std::move(words.builder), words.elements);
    return carries;
  }

  // A carry counts if its run goes on into the next chunk.
  void CombineCarries(int buffer, int64_t chunk, int carries) {
    Loops loops = LoopsOver(Slice(), /*turns_in_parallel=*/false);
    const int last = loops.size() - 1;
    loops.extents[last] = FloorDiv(loops.extents[last], chunk);
    Words words(*this, buffer, loops, chunk * Expr::Variable(last) + chunk - 1);
    const int carry = words.builder.Load(node_.results[0].dtype, carries,
                                         CarryAt(carries, last));
    const int value = words.ScanRun(carry, chunk);
    const int goes_on = words.SharesRun(1);
    words.UpdateWhere(words.builder.Both(goes_on, words.EndsRun(chunk + 1)),
                      value);
    Emit(std::move(words.builder), words.elements);
  }

  const Graph& graph_;
  const int id_;
  const Node& node_;
  const Shape& shape_;  // of the values: that of the indices, and then a slice
  const int index_rank_;
  const int buffer_;
  const Region& region_;
  const absl::flat_hash_map<Value, int>& assigned_;
  NestProgram& program_;
  // The axes of the indices, and their extents by kind.
  std::vector<bool> is_turn_;
  Shape rows_;
  Shape turns_;
};

}  // namespace

void LowerScatter(int node, int buffer, const Region& region,
                  const absl::flat_hash_map<Value, int>& assigned,
                  const ScheduleContext& context, NestProgram& program) {
  const Graph& graph = *program.graph;
  if (IsEmpty(graph.type(graph.nodes[node].operands[1]).shape)) return;
  ScatterLowering(node, buffer, region, assigned, program).Run(context);
}

}  // namespace ferrite
