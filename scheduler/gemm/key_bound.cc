#include "ferrite/scheduler/gemm/key_bound.h"

#include <cmath>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/masks.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// Searching a mask pays where a few queries meet many keys.
constexpr int64_t kLeastSearchedKeys = 256;
constexpr int64_t kLeastKeysPerQuery = 4;

// Positions are clamped to this, so that sums with them cannot wrap around.
constexpr int64_t kFar = int64_t{1} << 61;

// Adds the nests that search masks, and remembers them by their text.
struct Searches {
  NestProgram& program;
  absl::flat_hash_map<std::string, int> buffers;
};

class KeyBounder {
 public:
  KeyBounder(const Nest& nest, Searches& searches,
             const ScheduleContext& context)
      : nest_(nest),
        searches_(searches),
        key_loop_(nest.loops.parallel),
        builder_(nest.loops) {
    const int64_t keys = context.Hint(nest.loops.extents[key_loop_]);
    const Expr queries = ExtentOf(nest, AssignAxes(nest, context)[kMLoop]);
    may_search_ = ForcesTemplate(context.options.gemm) ||
                  (keys >= kLeastSearchedKeys &&
                   keys >= kLeastKeysPerQuery * context.Hint(queries));
  }

  Nest Run() && {
    int scores = kNone;
    builder_.Append(nest_, {}, [&](int, Instruction copy) {
      if (copy.opcode != Opcode::kAttend) return builder_.Add(std::move(copy));
      if (scores == kNone) scores = TakeMasks(copy.operands[0]);
      copy.operands[0] = scores;
      if (bound_ != kNone) copy.operands.push_back(bound_);
      return builder_.Add(std::move(copy));
    });
    return bound_ == kNone ? nest_ : std::move(builder_).Finish(nest_.nodes);
  }

 private:
  int TakeMasks(int scores) {
    const auto condition = [&](int value, bool hidden) {
      if (TakeComparison(value, hidden))
        return builder_.Constant(!hidden, DType::kBool);
      Show(hidden ? builder_.Apply(Op::kNot, {value}) : value);
      return value;
    };
    const auto term = [&](int value) {
      const int wide = builder_.Cast(value, ComputeType(builder_[value].type));
      const int lowest = builder_.Constant(-HUGE_VAL, builder_[wide].type);
      Show(builder_.Apply(Op::kNe, {wide, lowest}));
    };
    scores = VisitMasks(builder_, scores, {condition, term});
    if (bound_ == kNone && shown_ != kNone && may_search_) Search();
    if (bound_ == kNone) return scores;
    const Expr& keys = nest_.loops.extents[key_loop_];
    bound_ =
        builder_.Apply(Op::kMin, {bound_, builder_.Index(keys, DType::kI64)});
    bound_ = builder_.Apply(Op::kMax, {bound_, Integer(0)});
    return scores;
  }

  int Integer(int64_t value) { return builder_.Constant(value, DType::kI64); }

  Nest SoFar() const { return {nest_.loops, builder_.body()}; }

  // True if `value` comes from memory, and from no dot.
  bool IsData(int value) const {
    const auto follows = [&](Opcode opcode) -> bool {
      return Follows(SoFar(), [&](const Instruction& instruction) {
        return instruction.opcode == opcode;
      })[value];
    };
    return follows(Opcode::kLoad) && !follows(Opcode::kDot);
  }

  // True if `value` compares the key with data, and so bounds it.
  bool TakeComparison(int value, bool hidden) {
    const Instruction test = builder_[value];
    if (test.opcode != Opcode::kPointwise ||
        (test.op != Op::kLe && test.op != Op::kLt))
      return false;
    const Instruction key = builder_[test.operands[hidden]];
    const int position = test.operands[!hidden];
    const Expr lead = key.index - Expr::Variable(key_loop_);
    const LoopSet reduced = nest_.loops.reduced_set();
    if (key.opcode != Opcode::kIndex || key.type != DType::kI64 ||
        !IsData(position) ||
        ((VariablesOf(lead) | Dependences(SoFar())[position]) & reduced) != 0)
      return false;
    int end = builder_.Apply(Op::kMin, {position, Integer(kFar)});
    end = builder_.Apply(Op::kMax, {end, Integer(-kFar)});
    const int shows_equal = (test.op == Op::kLe) != hidden ? 1 : 0;
    end = builder_.Apply(
        Op::kAdd, {end, builder_.Index(shows_equal - lead, DType::kI64)});
    bound_ = bound_ == kNone ? end : builder_.Apply(Op::kMin, {bound_, end});
    return true;
  }

  // Notes that a key counts only where `value` is true.
  void Show(int value) {
    if (IsData(value) && (Dependences(SoFar())[value] & Only(key_loop_)) != 0)
      shown_ = builder_.Both(shown_, value);
  }

  void Search() {
    const Nest whole = SoFar();
    const LoopSet rows = Dependences(whole)[shown_] & (Only(key_loop_) - 1);
    const Shape shape = ExtentsOf(nest_.loops, rows);
    Loops loops = {shape, static_cast<int>(shape.size())};
    loops.extents.push_back(nest_.loops.extents[key_loop_]);
    std::vector<Expr> variables(nest_.loops.size()), row;
    for (int loop = 0; loop < key_loop_; ++loop) {
      if ((rows & Only(loop)) == 0) continue;
      variables[loop] = Expr::Variable(std::ssize(row));
      row.push_back(Expr::Variable(loop));
    }
    const Expr key = variables[key_loop_] = Expr::Variable(loops.parallel);
    // Without any query, the mask may be of an empty tensor.
    const LoopSet others = ~rows & (Only(key_loop_) - 1);
    loops.extents.back() *= Min(Product(ExtentsOf(nest_.loops, others)), 1);

    NestBuilder search(loops);
    int end = kNone;
    search.Append(whole, variables, [&](int position, Instruction copy) {
      if (copy.has_effect()) return kNone;
      const int value = search.Add(std::move(copy));
      if (position == shown_) {
        end = search.Apply(Op::kSelect,
                           {value, search.Index(key + 1, DType::kI64),
                            search.Constant(int64_t{0}, DType::kI64)});
      }
      return value;
    });
    const std::vector<Expr> strides = DenseStrides(shape);
    search.Store(0, Dot(LoopVariables(loops.parallel), strides),
                 search.Result(search.Reduce(Combiner::kMax, {end}), 0));
    Nest nest = std::move(search).Finish({});
    const auto [known, is_new] = searches_.buffers.try_emplace(ToString(nest));
    if (is_new) {
      known->second = nest.body.back().buffer =
          searches_.program.AddTemporary({DType::kI64, shape});
      searches_.program.nests.push_back(std::move(nest));
    }
    bound_ = builder_.Load(DType::kI64, known->second, Dot(row, strides));
  }

  const Nest& nest_;
  Searches& searches_;
  const int key_loop_;
  bool may_search_ = false;
  NestBuilder builder_;
  int shown_ = kNone;
  int bound_ = kNone;
};

}  // namespace

void BoundKeys(NestProgram& program, const ScheduleContext& context) {
  Searches searches = {program};
  for (Nest& nest : std::exchange(program.nests, {})) {
    if (FormOf(nest) == Form::kAttention && !IsBackToBack(nest))
      nest = KeyBounder(nest, searches, context).Run();
    program.nests.push_back(std::move(nest));
  }
}

}  // namespace ferrite
