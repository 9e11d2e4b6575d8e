// Turns size expressions into the core's operations.

#ifndef FERRITE_RUNTIME_JIT_SIZE_ASSEMBLER_H_
#define FERRITE_RUNTIME_JIT_SIZE_ASSEMBLER_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/expr.h"
#include "ferrite/runtime/core/program.h"

namespace ferrite::jit {

// Computes each common subexpression once.
class SizeAssembler {
 public:
  // The slot that each symbol stands for.
  using Symbols = std::map<std::string, core::Slot, std::less<>>;

  // Size i is in slot i.
  explicit SizeAssembler(std::span<const std::string> sizes);

  // Returns the slot that holds `expr`.
  core::Slot Emit(const Expr& expr) { return Emit(expr, sizes_); }
  core::Slot Emit(const Expr& expr, const Symbols& symbols);

  // Adds a size that steps define, after all that it may be used with.
  void AddDataSize(const std::string& name);

  // For each of those, its own slot and then its core::DataSize::dependents.
  std::vector<std::vector<core::Slot>> SlotsByDataSize() const;

  // Returns the first of consecutive slots that hold `list`.
  core::Slot EmitList(std::span<const Expr> list);

  const std::vector<core::SizeOp>& ops() const { return ops_; }

  // Not OK if some expression had overflowed, or had an unknown symbol.
  const absl::Status& status() const { return status_; }

 private:
  using Code = core::SizeOp::Code;

  core::Slot EmitAtom(const Atom& atom, const Symbols& symbols);
  core::Slot Constant(int64_t value);
  core::Slot Intern(const core::SizeOp& op);
  core::Slot next_slot() const { return size_count_ + ops_.size(); }

  int size_count_;
  Symbols sizes_;
  std::vector<core::Slot> data_sizes_;
  std::vector<core::SizeOp> ops_;
  std::map<std::tuple<Code, core::Slot, core::Slot, int64_t>, core::Slot>
      slots_;
  std::map<std::vector<core::Slot>, core::Slot> lists_;
  absl::Status status_;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_SIZE_ASSEMBLER_H_
