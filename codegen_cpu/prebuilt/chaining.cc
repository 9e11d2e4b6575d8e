#include "ferrite/codegen_cpu/prebuilt/chaining.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {
namespace {

using Code = Link::Code;
using enum Link::Code;

// An operation adds at most a store, a load and two links of its own.
constexpr int kLinksPerApply = 4;

bool IsAmong(Code code, std::initializer_list<Code> codes) {
  return std::ranges::count(codes, code) > 0;
}

bool IsLoad(Code code) {
  return IsAmong(code,
                 {kLoad, kLoadI32, kLoadI8, kLoadU8, kLoadF16, kLoadBF16});
}

bool IsStore(Code code) {
  return IsAmong(code, {kStore, kStoreI8, kStoreU8, kStoreBF16, kStream});
}

// The accumulator is one.
int CountOperands(Code code) {
  if (IsAmong(code, {kFma, kSelect})) return 3;
  return IsStore(code) || IsAmong(code, {kBoolToI32, kSquare, kNeg, kAbs,
                                         kRound, kExp, kErf, kTanh, kSigmoid})
             ? 1
             : 2;
}

// The same operation, once its first operand and that at `position` have
// changed places.
std::optional<Code> Exchanged(Code code, int position) {
  constexpr std::tuple<Code, int, Code> kForms[] = {
      {kAdd, 1, kAdd},          {kAddI32, 1, kAddI32},
      {kMul, 1, kMul},          {kSub, 1, kReversedSub},
      {kDiv, 1, kReversedDiv},  {kLt, 1, kReversedLt},
      {kLe, 1, kReversedLe},    {kFma, 1, kFma},
      {kFma, 2, kReversedFma},  {kSelect, 1, kKeepIf},
      {kSelect, 2, kKeepUnless}};
  for (const auto& [plain, other, form] : kForms) {
    if (plain == code && other == position) return form;
  }
  return std::nullopt;
}

bool IsPure(const Operation& operation) {
  return std::visit(
      absl::Overload{[](const Locate&) { return true; },
                     [](const Apply& it) { return it.is_pure; },
                     [](const Transfer& it) { return it.is_pure; },
                     [](const auto&) { return false; }},
      operation);
}

class ChainWriter {
 public:
  explicit ChainWriter(const ChainingRules& rules) : rules_(rules) {}

  void Add(const Apply& apply) {
    Code code = *apply.link;
    if (IsLoad(code)) {
      Spill(kNone);
      links_.push_back({code, apply.operands[0]});
      held_ = apply.result;
      return;
    }
    std::array<int, 3> operands = apply.operands;
    const auto& [a, b, c] = operands;
    if (code == kMul && a == b) code = kSquare;
    const int count = CountOperands(code);
    for (int i = 1; i < count && held_ != a; ++i) {
      const std::optional<Code> exchanged = Exchanged(code, i);
      if (held_ != operands[i] || !exchanged) continue;
      code = *exchanged;
      std::swap(operands[0], operands[i]);
    }
    const bool is_read_again = (count > 1 && b == a) || (count > 2 && c == a);
    Spill(is_read_again ? kNone : a);
    if (held_ != a) links_.push_back({kLoad, a});
    links_.push_back({code, IsStore(code) ? apply.result
                            : count == 1  ? kNone
                                          : b});
    if (count == 3) links_.push_back({code, c});
    held_ = IsStore(code) ? kNone : apply.result;
  }

  std::vector<Link> Finish() && {
    Spill(kNone);
    return std::move(links_);
  }

  int size() const { return links_.size(); }

 private:
  // Stores the accumulator, unless its only use is as `next`.
  void Spill(int next) {
    if (held_ != kNone && (held_ != next || rules_.uses[held_] > 2))
      links_.push_back({kStore, held_});
  }

  const ChainingRules& rules_;
  std::vector<Link> links_;
  int held_ = kNone;
};

class Chainer {
 public:
  explicit Chainer(const ChainingRules& rules) : rules_(rules) {}

  void Add(Operation operation) {
    const Apply* const apply = std::get_if<Apply>(&operation);
    const bool may_link =
        apply != nullptr && apply->link && apply->shape.varies;
    const bool joins =
        may_link && !open_.empty() && apply->shape == open_[0].shape;
    const bool may_pass = IsPure(operation) && !UsesOpen(operation);
    if (!joins && !may_pass) Close();
    if (joins || (may_link && open_.empty())) {
      open_.push_back(*apply);
    } else {
      done_.push_back(std::move(operation));
    }
  }

  std::vector<Operation> Finish() && {
    Close();
    Chain* longest = nullptr;
    for (Operation& operation : done_) {
      Chain* const chain = std::get_if<Chain>(&operation);
      if (chain != nullptr &&
          (longest == nullptr || chain->links.size() > longest->links.size()))
        longest = chain;
    }
    for (const int value : rules_.prefetched) {
      if (longest != nullptr && longest->links.size() < kMostLinks)
        longest->links.push_back({kPrefetch, value});
    }
    return std::move(done_);
  }

 private:
  bool UsesOpen(const Operation& operation) const {
    bool uses = false;
    ForEachValue(operation, [&](int value) {
      uses |= std::ranges::count(open_, value, &Apply::result) > 0;
    });
    return uses;
  }

  void Close() {
    // Alone, an operation is as fast in its own primitive, which cannot stream
    // or prefetch.
    if (open_.size() == 1 && open_[0].link != kStream &&
        rules_.prefetched.empty()) {
      done_.emplace_back(open_[0]);
      open_.clear();
    }
    for (auto next = open_.begin(); next != open_.end();) {
      ChainWriter writer(rules_);
      while (next != open_.end() && writer.size() + kLinksPerApply < kMostLinks)
        writer.Add(*next++);
      done_.emplace_back(Chain{rules_.primitive, std::move(writer).Finish(),
                               open_[0].shape, rules_.streams});
    }
    open_.clear();
  }

  const ChainingRules& rules_;
  std::vector<Operation> done_;
  std::vector<Apply> open_;
};

}  // namespace

std::vector<Operation> FormChains(std::vector<Operation> operations,
                                  const ChainingRules& rules) {
  Chainer chainer(rules);
  for (Operation& operation : operations) chainer.Add(std::move(operation));
  return std::move(chainer).Finish();
}

}  // namespace ferrite::cpu::prebuilt
