// Emits the parts of a kernel as C++. The CPU and GPU
// support libraries share a vocabulary, so both generators use these.

#ifndef FERRITE_CODEGEN_EMIT_H_
#define FERRITE_CODEGEN_EMIT_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/signature.h"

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
std::string EmitIndex(const Expr& index, const Ranges& ranges);

// For a kConstant: `Constant<F32>(0x3f800000u /* 1.0 */)`, from its exact bits.
std::string EmitConstant(const Instruction& constant);

// Its name in the text form, in camel case.
std::string OperationName(PointwiseOp op);

// For a kPointwise: that name, applied to its
// operands, as in `FloorDiv(v1, v2)`, `Maximum(v1, v2)` and `Cast<F32>(v3)`.
std::string EmitPointwise(const Instruction& pointwise);

// For a kScan: a lambda that makes a Tuple from two, with `attributes` after
// its parameters.
std::string EmitCombine(const Instruction& scan, std::string_view attributes);

// For a kScan: the name of its Tuple at the current point. For a kPrefix: its
// part of that.
std::string TupleName(int scan);
std::string EmitPrefix(const Instruction& prefix);

// "const auto v7 = EXPRESSION;".
std::string EmitDefinition(int value, std::string_view expression);

// For a kResult: its part of `accumulator`.
std::string EmitResult(const Instruction& result, std::string_view accumulator);

// "F32, I32".
std::string EmitOperandTypes(const Code& code, const Instruction& instruction);

// The batch, M, N and K.
std::vector<std::string> EmitShape(const GemmShape& shape);

// Such as "a, b, epilogue".
std::string EmitCallbackNames(const TemplateKernel& kernel);

// For attention: defines the lambda `name`, which gives `key` for a batch and a
// query.
std::string EmitKeyFunction(const GemmShape& shape, std::string_view name,
                            const Expr& key, std::string_view index_type);

// Defines `limit`, such a function, from both of the kernel's limits.
std::string EmitKeyLimit(const AttentionKernel& kernel,
                         std::string_view index_type);

// Follows the declarations of the sizes. EmitIndex uses these wherever loop
// variables are divided by a size.
void DeclareDivisors(const KernelSignature& kernel, SourceWriter& out);

// The greatest power of two, up to the power `limit`, that divides `extent`.
int MultipleOf(const Expr& extent, int limit);

// Such as "WindowShape{3, 3, 1, 1, 1}": its rows, taps, stride, dilation and
// group.
std::string EmitWindow(const DepthwiseKernel& kernel);

// The method of Sorter that does its pass.
std::string_view SortMethod(const SortKernel& kernel);

// ", v1, v2".
std::string EmitMoreOperands(const Instruction& instruction);

// For the last of some interleaved stores, which does the work of all: their
// values, each after a comma. For the others, nothing.
std::optional<std::string> EmitInterleaved(const Code& code, int store);

}  // namespace ferrite

#endif  // FERRITE_CODEGEN_EMIT_H_
