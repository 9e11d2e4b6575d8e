// From a DType to the element type of support/elements.h.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_ELEMENT_TYPES_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_ELEMENT_TYPES_H_

#include <cstdlib>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/ir/dtype.h"

namespace ferrite::cpu::prebuilt {

// These return `visit(T())`.

template <typename Visit>
auto WithElement(DType type, const Visit& visit) {
  switch (type) {
    case DType::kBool:
      return visit(Bool());
    case DType::kI8:
      return visit(I8());
    case DType::kI16:
      return visit(I16());
    case DType::kI32:
      return visit(I32());
    case DType::kI64:
      return visit(I64());
    case DType::kU8:
      return visit(U8());
    case DType::kU16:
      return visit(U16());
    case DType::kU32:
      return visit(U32());
    case DType::kU64:
      return visit(U64());
    case DType::kF16:
      return visit(F16());
    case DType::kBF16:
      return visit(BF16());
    case DType::kF32:
      return visit(F32());
    case DType::kF64:
      return visit(F64());
    case DType::kF8E4M3FN:
      return visit(F8E4M3FN());
    case DType::kF8E5M2:
      return visit(F8E5M2());
    case DType::kF8E4M3FNUZ:
      return visit(F8E4M3FNUZ());
    case DType::kF8E5M2FNUZ:
      return visit(F8E5M2FNUZ());
    default:
      std::abort();  // Kernels know no complex numbers.
  }
}

// With the unsigned type of so many bytes.
template <typename Visit>
auto WithBits(int bytes, const Visit& visit) {
  return bytes == 1   ? visit(U8())
         : bytes == 2 ? visit(U16())
         : bytes == 4 ? visit(U32())
                      : visit(U64());
}

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_ELEMENT_TYPES_H_
