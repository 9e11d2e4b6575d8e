// Emits the statements that any code may have, as calls into the device
// library.

#ifndef FERRITE_CODEGEN_GPU_POINTWISE_EMITTER_H_
#define FERRITE_CODEGEN_GPU_POINTWISE_EMITTER_H_

#include <string>
#include <string_view>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/plan/code.h"

namespace ferrite::gpu {

// Statements are named by their position in the body. `live` is an expression
// for the lanes that take part.
class PointwiseEmitter {
 public:
  // `code` must outlive the emitter. `aligned` is as in SourceOptions.
  PointwiseEmitter(const Code& code, int lanes, bool aligned)
      : code_(code),
        lanes_(lanes),
        aligned_(aligned),
        ranges_(code.loops.ranges()) {}

  // One line, which defines the statement's value or has its effect.
  std::string Line(int position, std::string_view live) const;

  // For a load from global memory: an expression of type LoadedType.
  std::string Load(const Statement& load, std::string_view live) const;
  std::string LoadedType(const Statement& load) const;
  std::string PackedType(const Statement& statement) const;

  std::string Index(const Expr& index) const;

  // That of the first lane, without an offset that varies.
  std::string Address(const Statement& access) const;

 private:
  int LanesOf(const Statement& statement) const {
    return statement.varies ? lanes_ : 1;
  }
  bool IsAligned(const Statement& access) const;
  bool IsIndirect(const Statement& access) const;
  bool ReadsAround(const Statement& load) const;
  std::string PlusUniformOffset(const Statement& access) const;
  std::string LoadAround(const Statement& load, std::string_view live) const;
  std::string Value(const Statement& statement, std::string_view live) const;
  std::string StoreInterleaved(int position, std::string_view live) const;
  std::string Access(const Statement& access, std::string_view contiguous,
                     std::string_view scattered, std::string_view live) const;

  const Code& code_;
  const int lanes_;
  const bool aligned_;
  const Ranges ranges_;
};

// The device library's name for what is known of an address.
inline std::string_view AlignmentName(bool aligned) {
  return aligned ? "kAligned" : "kUnknown";
}

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_POINTWISE_EMITTER_H_
