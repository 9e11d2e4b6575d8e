// Writes the body of a template kernel: a lambda for each callback, and the
// call that takes them.

#ifndef FERRITE_CODEGEN_CPU_TEMPLATE_WRITER_H_
#define FERRITE_CODEGEN_CPU_TEMPLATE_WRITER_H_

#include <cstdint>

#include "ferrite/codegen/source_writer.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite::cpu {

// These return the bytes of scratch memory that it needs.
int64_t WriteBody(const GemmKernel& kernel, SourceWriter& out);
int64_t WriteBody(const ThinGemm& kernel, SourceWriter& out);
int64_t WriteBody(const BackToBackGemm& kernel, SourceWriter& out);
int64_t WriteBody(const DepthwiseKernel& kernel, SourceWriter& out);
int64_t WriteBody(const WinogradKernel& kernel, SourceWriter& out);
int64_t WriteBody(const AttentionKernel& kernel, SourceWriter& out);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_TEMPLATE_WRITER_H_
