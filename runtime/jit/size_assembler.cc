#include "ferrite/runtime/jit/size_assembler.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"

namespace ferrite::jit {

using core::Slot;

SizeAssembler::SizeAssembler(std::span<const std::string> sizes)
    : size_count_(sizes.size()) {
  for (int i = 0; i < size_count_; ++i) sizes_[sizes[i]] = i;
}

Slot SizeAssembler::Emit(const Expr& expr, const Symbols& symbols) {
  if (expr.overflowed()) {
    status_.Update(absl::InvalidArgumentError(
        "a size in the graph is too large for 64 bits, or too complex"));
    return Constant(0);
  }
  const auto fold = [&](std::optional<Slot>& total, Code code, Slot next) {
    total = total ? Intern({code, *total, next}) : next;
  };
  std::optional<Slot> sum;
  for (const Term& term : expr.terms()) {
    std::optional<Slot> product;
    for (const auto& factor : term.factors) {
      fold(product, Code::kMultiply, EmitAtom(*factor, symbols));
    }
    if (!product || term.coefficient != 1) {
      fold(product, Code::kMultiply, Constant(term.coefficient));
    }
    fold(sum, Code::kAdd, *product);
  }
  if (!sum || expr.constant_term() != 0) {
    fold(sum, Code::kAdd, Constant(expr.constant_term()));
  }
  return *sum;
}

Slot SizeAssembler::EmitAtom(const Atom& atom, const Symbols& symbols) {
  const auto binary = [&](Code code) {
    return Intern({code, Emit(atom.lhs, symbols), Emit(atom.rhs, symbols)});
  };
  switch (atom.kind) {
    case Atom::Kind::kFloorDiv:
      return binary(Code::kFloorDiv);
    case Atom::Kind::kMod:
      return binary(Code::kMod);
    case Atom::Kind::kMin:
      return binary(Code::kMin);
    case Atom::Kind::kMax:
      return binary(Code::kMax);
    case Atom::Kind::kSymbol:
      if (auto found = symbols.find(atom.name); found != symbols.end()) {
        return found->second;
      }
      break;
    case Atom::Kind::kVariable:
      break;
  }
  status_.Update(absl::InternalError(
      absl::StrCat("the plan uses ", FromAtom(atom), ", which is not a size")));
  return Constant(0);
}

Slot SizeAssembler::EmitList(std::span<const Expr> list) {
  std::vector<Slot> items;
  for (const Expr& item : list) items.push_back(Emit(item));
  const auto [entry, is_new] = lists_.try_emplace(items, next_slot());
  if (is_new) {
    for (Slot item : items) ops_.push_back({Code::kCopy, item});
  }
  return entry->second;
}

void SizeAssembler::AddDataSize(const std::string& name) {
  sizes_[name] = data_sizes_.emplace_back(next_slot());
  ops_.push_back({.code = Code::kConstant});
}

std::vector<std::vector<Slot>> SizeAssembler::SlotsByDataSize() const {
  std::vector<std::vector<Slot>> lists(data_sizes_.size());
  std::vector<int> last_needed(next_slot(), -1);
  for (int i = 0; i < std::ssize(data_sizes_); ++i)
    last_needed[data_sizes_[i]] = i;
  for (Slot slot = size_count_; slot < next_slot(); ++slot) {
    const core::SizeOp& op = ops_[slot - size_count_];
    if (op.code != Code::kConstant)
      last_needed[slot] = std::max(
          last_needed[op.a], last_needed[op.code == Code::kCopy ? op.a : op.b]);
    if (last_needed[slot] >= 0) lists[last_needed[slot]].push_back(slot);
  }
  return lists;
}

Slot SizeAssembler::Constant(int64_t value) {
  return Intern({.code = Code::kConstant, .constant = value});
}

Slot SizeAssembler::Intern(const core::SizeOp& op) {
  const auto [entry, is_new] =
      slots_.try_emplace({op.code, op.a, op.b, op.constant}, next_slot());
  if (is_new) ops_.push_back(op);
  return entry->second;
}

}  // namespace ferrite::jit
