// A kernel's index expressions, in a form that is quick to evaluate block after
// block.
//
// Most indices move by a stride from line to line, and are evaluated for the
// first. The terms that do not, such as quotients, go into tables. A step is
// taken again only when a variable of its own has changed.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_INDEX_PROGRAM_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_INDEX_PROGRAM_H_

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {

// The most lines, or vectors, that a block has.
inline constexpr int kMostEntries = 64;

// How blocks lie in an iteration space. A loop's variable holds the value that
// it has at a block's first point.
struct Grid {
  // More variables: the number of a line within its block, the size of the
  // block, and where the tile begins along a cross loop and a depth loop.
  enum More : uint8_t {
    kLine,
    kLines,
    kPoints,
    kCrossBegin,
    kDepthBegin,
    kEnd
  };
  int IdOf(More more) const { return loops + more; }
  Expr operator[](More more) const { return Expr::Variable(IdOf(more)); }

  int loops = 0;
  int line_loop = kNone;
  int vector_loop = kNone;
  int lanes = 1;
};

// A position among the numbers that an IndexProgram computes.
using Slot = int32_t;

// `first + line * line_stride + table[entry]`.
struct Index {
  Slot first = 0;
  Slot line_stride = 0;
  Slot table = kNone;
  bool per_line = false;
  // If true, each vector of a line has an entry; otherwise each line has.
  bool by_vectors = false;
};

class IndexProgram {
 public:
  IndexProgram(Grid grid, int size_count);

  const Grid& grid() const { return grid_; }
  int64_t scratch_bytes() const;

  // At a block's first point.
  Slot AddScalar(const Expr& expr);
  Index AddIndex(const Expr& expr, bool by_vectors = false);

 private:
  friend class Indices;

  enum class Span : uint8_t { kScalar, kLines, kVectors };
  struct Operand {
    Slot slot = 0;
    Span span = Span::kScalar;
    uint64_t depends = 0;  // as Expr::VariableSet
  };
  enum class Code : uint8_t {
    kMulAdd,
    kFloorDiv,
    kMod,
    kMin,
    kMax,
    kCountLines,    // from operands[0]
    kCountVectors,  // likewise, by lanes
  };
  struct Step {
    Code code;
    Operand result;
    std::array<Operand, 3> operands;
  };

  static uint64_t BitOf(int variable) {
    return uint64_t{1} << (variable < 63 ? variable : 63);
  }
  // The variables that differ between the entries of such a table.
  uint64_t VariablesOf(Span span) const;
  Operand Variable(int id) const;
  Operand Constant(int64_t value);
  Operand Compile(const Expr& expr, Span span);
  Operand Compile(const Atom& atom, Span span);
  Operand Add(Code code, std::array<Operand, 3> operands,
              Span span = Span::kScalar);

  Grid grid_;
  int size_count_;
  // The sizes come first, and then the variables.
  Slot slots_;
  std::vector<std::pair<Slot, int64_t>> constants_;
  std::vector<Step> fixed_steps_, steps_;
  absl::flat_hash_map<std::pair<Expr, Span>, Operand> compiled_;
};

// The numbers of an IndexProgram, during one call.
class Indices {
 public:
  // All variables start at 0, in a block of one point.
  Indices(const IndexProgram& program, const int64_t* sizes, Arena& arena);

  void Set(int variable, int64_t value) {
    int64_t& held = variables_[variable];
    if (held != value) changed_ |= IndexProgram::BitOf(variable);
    held = value;
  }
  void Set(Grid::More variable, int64_t value) {
    Set(program_.grid().IdOf(variable), value);
  }
  int64_t Get(Grid::More variable) const {
    return variables_[program_.grid().IdOf(variable)];
  }
  int64_t CountVectors() const;

  // What follows needs this after any Set.
  void Update() {
    if (changed_ != 0) TakeSteps();
  }
  int64_t operator[](Slot slot) const { return slots_[slot]; }
  // Writes the entries of `index` for the block's first `lines`.
  void Tabulate(const Index& index, int lines, int64_t* entries) const;
  // Writes `mark` for those lines where `index` is negative.
  void MarkNegative(const Index& index, int lines, int64_t mark,
                    int64_t* entries) const;

 private:
  void TakeSteps();
  void Take(const IndexProgram::Step& step);
  void FillTable(const IndexProgram::Step& step);

  const IndexProgram& program_;
  int64_t* slots_;
  int64_t* variables_;
  uint64_t changed_ = ~uint64_t{0};
};

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_INDEX_PROGRAM_H_
