#include "ferrite/codegen_cpu/arguments.h"

#include "ferrite/codegen/emit.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite::cpu {

void DeclareArguments(const KernelSignature& kernel, SourceWriter& out) {
  for (int i = 0; i < kernel.arguments.size(); ++i) {
    const Argument& argument = kernel.arguments[i];
    out.Line("auto* const ", BufferName(i), " = static_cast<",
             argument.written ? "" : "const ", "Stored<",
             TypeName(argument.dtype), ">*>(buffers[", i, "]);");
  }
  for (int i = 0; i < kernel.size_count; ++i)
    out.Line("const int64_t ", SizeArgumentName(i), " = sizes[", i, "];");
  DeclareDivisors(kernel, out);
  out.Line("Faults faults(lookup);");
}

}  // namespace ferrite::cpu
