// Writes a template kernel: a lambda for each callback, and the call that takes
// them.

#ifndef FERRITE_CODEGEN_GPU_TEMPLATE_WRITER_H_
#define FERRITE_CODEGEN_GPU_TEMPLATE_WRITER_H_

#include <optional>
#include <string>
#include <string_view>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"

namespace ferrite::gpu {

// The header that `kernel` needs, if it is a template. Other kernels compile
// sooner without.
std::optional<std::string_view> TemplateHeader(const Kernel& kernel);

// `aligned` is as in SourceOptions.
Entry WriteKernel(const GemmKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out);
Entry WriteKernel(const AttentionKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out);
Entry WriteKernel(const DepthwiseKernel& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out);
Entry WriteKernel(const ThinGemm& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out);
Entry WriteKernel(const BackToBackGemm& kernel, const std::string& symbol,
                  bool aligned, SourceWriter& out);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_TEMPLATE_WRITER_H_
