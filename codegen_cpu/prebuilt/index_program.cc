#include "ferrite/codegen_cpu/prebuilt/index_program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite::cpu::prebuilt {
namespace {

// Variables that are out of their ranges may make it wrap.
int64_t MulAdd(uint64_t a, uint64_t b, uint64_t c) { return a * b + c; }

// Many processors divide narrow integers several times as fast.
int64_t Quotient(int64_t a, int64_t b) {
  return (a | b) >> 32 == 0 && b != 0
             ? static_cast<uint32_t>(a) / static_cast<uint32_t>(b)
             : IndexFloorDiv(a, b);
}

int64_t Remainder(int64_t a, int64_t b) { return a - Quotient(a, b) * b; }

// The reverse of SizeArgumentName.
int SizePosition(std::string_view name) {
  int position = 0;
  if (!absl::SimpleAtoi(name.substr(1), &position)) std::abort();
  return position;
}

}  // namespace

IndexProgram::IndexProgram(Grid grid, int size_count)
    : grid_(grid),
      size_count_(size_count),
      slots_(size_count + grid.IdOf(Grid::kEnd)) {}

int64_t IndexProgram::scratch_bytes() const {
  return RoundUp(slots_ * sizeof(int64_t), Arena::kAlignment);
}

Slot IndexProgram::AddScalar(const Expr& expr) {
  return Compile(expr, Span::kScalar).slot;
}

Index IndexProgram::AddIndex(const Expr& expr, bool by_vectors) {
  const Span span = by_vectors ? Span::kVectors : Span::kLines;
  Terms first, table;
  Expr stride;
  for (const Term& term : expr.terms()) {
    Expr rest = term.coefficient;
    int lines = 0;
    bool is_linear = true;
    for (const auto& atom : term.factors) {
      const Expr factor = FromAtom(atom);
      const uint64_t variables = factor.VariableSet();
      if (atom->is_leaf() && (variables & VariablesOf(Span::kLines)) != 0) {
        ++lines;
      } else {
        is_linear &= (variables & VariablesOf(span)) == 0;
        rest *= factor;
      }
    }
    (is_linear && lines <= 1 ? first : table).push_back(term);
    if (is_linear && lines == 1) stride += rest;
  }
  return {.first = AddScalar(Expr::FromTerms(first, expr.constant_term())),
          .line_stride = AddScalar(stride),
          .table = table.empty() ? kNone
                                 : Compile(Expr::FromTerms(table), span).slot,
          .per_line = (expr.VariableSet() & VariablesOf(Span::kLines)) != 0,
          .by_vectors = by_vectors};
}

uint64_t IndexProgram::VariablesOf(Span span) const {
  if (span == Span::kScalar) return 0;
  return (grid_.line_loop == kNone
              ? 0
              : BitOf(grid_.line_loop) | BitOf(grid_.IdOf(Grid::kLine))) |
         (span == Span::kVectors ? BitOf(grid_.vector_loop) : 0);
}

IndexProgram::Operand IndexProgram::Variable(int id) const {
  return {.slot = size_count_ + id, .depends = BitOf(id)};
}

IndexProgram::Operand IndexProgram::Constant(int64_t value) {
  const auto [entry, is_new] = compiled_.try_emplace({value, Span::kScalar});
  if (is_new) {
    entry->second.slot = slots_++;
    constants_.emplace_back(entry->second.slot, value);
  }
  return entry->second;
}

IndexProgram::Operand IndexProgram::Compile(const Expr& expr, Span span) {
  if (expr.is_constant()) return Constant(expr.constant_term());
  if ((expr.VariableSet() & VariablesOf(span)) == 0) span = Span::kScalar;
  if (const auto found = compiled_.find({expr, span}); found != compiled_.end())
    return found->second;
  Operand sum;
  if (const Atom* atom = expr.AsAtom()) {
    sum = Compile(*atom, span);
  } else {
    sum = Constant(expr.constant_term());
    for (const Term& term : expr.terms()) {
      Operand product = Constant(term.coefficient);
      for (const auto& factor : term.factors) {
        const bool is_last = &factor == &term.factors.back();
        product = Add(Code::kMulAdd, {product, Compile(FromAtom(factor), span),
                                      is_last ? sum : Constant(0)});
      }
      sum = product;
    }
  }
  return compiled_[{expr, span}] = sum;
}

IndexProgram::Operand IndexProgram::Compile(const Atom& atom, Span span) {
  const auto combine = [&](Code code) {
    return Add(code, {Compile(atom.lhs, span), Compile(atom.rhs, span)});
  };
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      return {.slot = SizePosition(atom.name)};
    case Atom::Kind::kVariable:
      if (span == Span::kScalar) return Variable(atom.id);
      return Add(atom.id == grid_.vector_loop ? Code::kCountVectors
                                              : Code::kCountLines,
                 {Variable(atom.id), Variable(grid_.IdOf(Grid::kLines)),
                  span == Span::kVectors ? Variable(grid_.IdOf(Grid::kPoints))
                                         : Operand()},
                 span);
    case Atom::Kind::kFloorDiv:
      return combine(Code::kFloorDiv);
    case Atom::Kind::kMod:
      return combine(Code::kMod);
    case Atom::Kind::kMin:
      return combine(Code::kMin);
    case Atom::Kind::kMax:
      break;
  }
  return combine(Code::kMax);
}

IndexProgram::Operand IndexProgram::Add(Code code,
                                        std::array<Operand, 3> operands,
                                        Span span) {
  Operand result = {.slot = slots_, .span = span};
  for (const Operand& operand : operands) {
    result.span = std::max(result.span, operand.span);
    result.depends |= operand.depends;
  }
  slots_ += result.span == Span::kScalar ? 1 : kMostEntries;
  (result.depends == 0 ? fixed_steps_ : steps_)
      .push_back({code, result, operands});
  return result;
}

Indices::Indices(const IndexProgram& program, const int64_t* sizes,
                 Arena& arena)
    : program_(program),
      slots_(arena.Take<int64_t>(program.slots_)),
      variables_(std::copy_n(sizes, program.size_count_, slots_)) {
  std::fill_n(variables_, program.grid().IdOf(Grid::kEnd), 0);
  Set(Grid::kLines, 1);
  Set(Grid::kPoints, 1);
  for (const auto& [slot, value] : program.constants_) slots_[slot] = value;
  for (const IndexProgram::Step& step : program.fixed_steps_) Take(step);
}

int64_t Indices::CountVectors() const {
  const uint32_t lanes = program_.grid().lanes;
  return (Get(Grid::kPoints) + lanes - 1) >> std::countr_zero(lanes);
}

void Indices::Tabulate(const Index& index, int lines, int64_t* entries) const {
  const int64_t first = slots_[index.first], stride = slots_[index.line_stride];
  const int64_t* const table = slots_ + std::max(index.table, 0);
  if (index.by_vectors) {
    const int64_t vectors = CountVectors();
    for (int64_t line = 0, i = 0; line < lines; ++line) {
      for (; i < (line + 1) * vectors; ++i)
        entries[i] =
            first + line * stride + (index.table == kNone ? 0 : table[i]);
    }
  } else if (index.table == kNone) {
    for (int i = 0; i < lines; ++i) entries[i] = first + i * stride;
  } else {
    for (int i = 0; i < lines; ++i) entries[i] = first + i * stride + table[i];
  }
}

void Indices::MarkNegative(const Index& index, int lines, int64_t mark,
                           int64_t* entries) const {
  const int64_t first = slots_[index.first], stride = slots_[index.line_stride];
  if (index.table != kNone) {
    const int64_t* const table = slots_ + index.table;
    for (int i = 0; i < lines; ++i) {
      if (first + i * stride + table[i] < 0) entries[i] = mark;
    }
    return;
  }
  // Those of an affine index are at one end.
  int i = 0;
  for (; i < lines && first + i * stride < 0; ++i) entries[i] = mark;
  for (int j = lines - 1; j > i && first + j * stride < 0; --j)
    entries[j] = mark;
}

void Indices::TakeSteps() {
  const uint64_t changed = std::exchange(changed_, 0);
  for (const IndexProgram::Step& step : program_.steps_) {
    if ((step.result.depends & changed) != 0) Take(step);
  }
}

inline void Indices::Take(const IndexProgram::Step& step) {
  using enum IndexProgram::Code;
  if (step.result.span != IndexProgram::Span::kScalar) return FillTable(step);
  const int64_t a = slots_[step.operands[0].slot],
                b = slots_[step.operands[1].slot];
  slots_[step.result.slot] = step.code == kMulAdd
                                 ? MulAdd(a, b, slots_[step.operands[2].slot])
                             : step.code == kFloorDiv ? Quotient(a, b)
                             : step.code == kMod      ? Remainder(a, b)
                             : step.code == kMin      ? std::min(a, b)
                                                      : std::max(a, b);
}

void Indices::FillTable(const IndexProgram::Step& step) {
  using enum IndexProgram::Code;
  using Span = IndexProgram::Span;
  const int64_t lines = Get(Grid::kLines);
  const int64_t vectors =
      step.result.span == Span::kVectors ? CountVectors() : 1;
  int64_t* const to = slots_ + step.result.slot;
  const auto reader = [&](int number) {
    const IndexProgram::Operand& operand = step.operands[number];
    return [from = slots_ + operand.slot,
            mask = operand.span == Span::kScalar ? 0 : ~int64_t{0}](int64_t i) {
      return from[i & mask];
    };
  };
  const auto a = reader(0), b = reader(1), c = reader(2);
  const auto fill = [&](const auto& entry) {
    for (int64_t i = 0; i < lines * vectors; ++i) to[i] = entry(i);
  };
  switch (step.code) {
    case kMulAdd:
      return fill([&](int64_t i) { return MulAdd(a(i), b(i), c(i)); });
    case kFloorDiv:
      return fill([&](int64_t i) { return Quotient(a(i), b(i)); });
    case kMod:
      return fill([&](int64_t i) { return Remainder(a(i), b(i)); });
    case kMin:
      return fill([&](int64_t i) { return std::min(a(i), b(i)); });
    case kMax:
      return fill([&](int64_t i) { return std::max(a(i), b(i)); });
    case kCountLines:
    case kCountVectors:
      const int64_t first = a(0), down = step.code == kCountLines,
                    along = down ? 0 : program_.grid().lanes;
      for (int64_t line = 0; line < lines; ++line) {
        for (int64_t i = 0; i < vectors; ++i)
          to[line * vectors + i] = first + line * down + i * along;
      }
  }
}

}  // namespace ferrite::cpu::prebuilt
