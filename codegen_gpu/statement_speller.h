// Spells a kernel's statements as calls into the device library.
//
// The text relies on names that the kernel writer declares: the buffers and
// loop variables, `faults`, the stashes, the tiles and their corner, and within
// a batch `step` and `batch`, or within a slot `given`.

#ifndef FERRITE_CODEGEN_GPU_STATEMENT_SPELLER_H_
#define FERRITE_CODEGEN_GPU_STATEMENT_SPELLER_H_

#include <optional>
#include <string>
#include <string_view>

#include "ferrite/codegen_gpu/layout.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite::gpu {

// Statements are named by their position in the body. `live` is an expression
// for the lanes that take part.
class StatementSpeller {
 public:
  // Both arguments must outlive the speller.
  StatementSpeller(const Kernel& kernel, const Layout& layout)
      : kernel_(kernel), layout_(layout), ranges_(kernel.loops.ranges()) {}

  // One line, which defines the statement's value or has its effect.
  std::string Line(int position, std::string_view live) const;

  // For a load from global memory: an expression of type LoadedType.
  std::string Load(int position, std::string_view live) const;
  std::string LoadedType(int position) const;
  std::string PackedType(int position) const;

  // For a kReduce or a kScan.
  std::string CombinerType(int position) const;

  // The definition of stash `number`, and for the load that fills one, the line
  // that does so after its value is defined.
  std::string DeclareStash(int number) const;
  std::optional<std::string> FillStash(int position) const;

  // The definition of tile `number`, and the call that fills or drains it.
  std::string DeclareTile(int number) const;
  std::string MoveTile(int number) const;

  std::string Index(const Expr& index) const;

  // That of the first lane, without an offset that varies.
  std::string Address(const Statement& access) const;

 private:
  bool IsAligned(const Statement& access) const;
  bool IsIndirect(const Statement& access) const;
  bool ReadsAround(const Statement& load) const;
  std::string PlusUniformOffset(const Statement& access) const;
  std::string LoadAround(const Statement& load, std::string_view live) const;
  std::string Value(int position, std::string_view live) const;
  std::string Store(int position, std::string_view live) const;
  std::string StoreInterleaved(int position, std::string_view live) const;
  std::string Accumulator(int reduce) const;
  std::string Scan(const Statement& scan, int position,
                   std::string_view live) const;
  std::string Reduce(const Statement& reduce, int position,
                     std::string_view live) const;
  std::string Access(const Statement& access, std::string_view contiguous,
                     std::string_view scattered, std::string_view live) const;
  std::string TileAccess(int position, std::string_view method) const;

  const Kernel& kernel_;
  const Layout& layout_;
  Ranges ranges_;
};

// The first point of a block's tile along one of its loops.
Expr TileStart(const Kernel& kernel, int loop);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_STATEMENT_SPELLER_H_
