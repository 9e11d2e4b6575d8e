// Writes a template kernel: a lambda for each slot, and the call that takes
// them.

#ifndef FERRITE_CODEGEN_GPU_TEMPLATE_WRITER_H_
#define FERRITE_CODEGEN_GPU_TEMPLATE_WRITER_H_

#include <string>
#include <string_view>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite::gpu {

// The header that it needs. Other kernels compile sooner without it.
std::string_view TemplateHeader(const Kernel& kernel);

// `aligned` is as in SourceOptions.
Entry WriteTemplate(const Kernel& kernel, const std::string& symbol,
                    bool aligned, SourceWriter& out);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_TEMPLATE_WRITER_H_
