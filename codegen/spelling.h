// How the parts of a kernel are spelled in generated source. The CPU and GPU
// support libraries share a vocabulary, so both generators use these.

#ifndef FERRITE_CODEGEN_SPELLING_H_
#define FERRITE_CODEGEN_SPELLING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite {

// "v7", "i2" and "b0".
std::string ValueName(int value);
std::string LoopName(int loop);
std::string BufferName(int argument);

// "Bool", "I8", "U64", "BF16", "F32" and so on.
std::string TypeName(DType type);

// "Sum", "Product", "Max", "Min", "ArgMax", "ArgMin", "Moments" or "Softmax".
std::string CombinerName(Combiner combiner);

// A C++ expression for `index`, whose variables and symbols are in scope with
// the kernel's index type. Uses `/` and `%` where `ranges` prove that the
// dividend is not negative, and otherwise IndexFloorDiv(a, b) and
// IndexMod(a, b); also IndexMin(a, b) and IndexMax(a, b). Arguments of those
// may be literals of type int.
std::string SpellIndex(const Expr& index, const Ranges& ranges);

// For a kConstant: `Constant<F32>(0x3f800000u /* 1.0 */)`, from its exact bits.
std::string SpellConstant(const Instruction& constant);

// Its name in the text form, in camel case.
std::string OperationName(PointwiseOp op);

// For a kPointwise: that name, applied to its
// operands, as in `FloorDiv(v1, v2)`, `Maximum(v1, v2)` and `Cast<F32>(v3)`.
std::string SpellPointwise(const Instruction& pointwise);

// For a kScan: a lambda that makes a Tuple from two, with `attributes` after
// its parameters.
std::string SpellCombine(const Instruction& scan, std::string_view attributes);

// For a kScan: the name of its Tuple at the current point. For a kPrefix: its
// part of that.
std::string TupleName(int scan);
std::string SpellPrefix(const Instruction& prefix);

// "const auto v7 = EXPRESSION;".
std::string SpellDefinition(int value, std::string_view expression);

// For a kResult: its part of `accumulator`.
std::string SpellResult(const Instruction& result,
                        std::string_view accumulator);

// "F32, I32".
std::string SpellOperandTypes(const Kernel& kernel,
                              const Instruction& instruction);

// For a template: its batches, rows, columns and depth.
std::vector<std::string> SpellTemplateExtents(const Kernel& kernel);

// For attention: defines the lambda `name`, which gives `key` for a batch and a
// row.
std::string SpellKeyFunction(const Kernel& kernel, std::string_view name,
                             const Expr& key, std::string_view index_type);

// For a pass of a sort: the method of Sorter that does it.
std::string_view SortMethod(const Kernel& kernel);

// ", v1, v2".
std::string SpellMoreOperands(const Instruction& instruction);

// For the last of some interleaved stores, which does the work of all: their
// values, each after a comma. For the others, nothing.
std::optional<std::string> SpellInterleaved(const Kernel& kernel, int store);

}  // namespace ferrite

#endif  // FERRITE_CODEGEN_SPELLING_H_
