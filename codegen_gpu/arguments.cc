#include "ferrite/codegen_gpu/arguments.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite::gpu {

using absl::StrCat;

std::string EmitParameters(const KernelSignature& kernel) {
  std::vector<std::string> parameters;
  for (int i = 0; i < kernel.arguments.size(); ++i) {
    parameters.push_back(StrCat(EmitElement(kernel.arguments[i]),
                                "* __restrict__ ", BufferName(i)));
  }
  for (int i = 0; i < kernel.size_count; ++i)
    parameters.push_back(StrCat("I64 size", i));
  parameters.emplace_back("const Check* checks");
  return absl::StrJoin(parameters, ", ");
}

std::string EmitElement(const Argument& argument) {
  return StrCat(argument.written ? "" : "const ", TypeName(argument.dtype));
}

void DeclareSizes(const KernelSignature& kernel, bool aligned,
                  SourceWriter& out) {
  const bool widens = kernel.may_widen && !aligned;
  out.Line("using Index = ", TypeName(widens ? DType::kI64 : kernel.index_type),
           ";");
  for (int i = 0; i < kernel.size_count; ++i)
    out.Line("const Index ", SizeArgumentName(i), " = size", i, ";");
  DeclareDivisors(kernel, out);
}

}  // namespace ferrite::gpu
