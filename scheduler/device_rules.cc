#include "ferrite/scheduler/device_rules.h"

#include "ferrite/scheduler/cpu/gemm_tiling.h"
#include "ferrite/scheduler/cpu/tiling.h"
#include "ferrite/scheduler/gpu/gemm_rules.h"
#include "ferrite/scheduler/gpu/tiling.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

ScheduleContext ContextFor(const Target& target,
                           const ScheduleOptions& options) {
  if (target.device == Device::kCpu)
    return {target, &kCpuKernelRules, &kCpuGemmRules, options};
  return {target, &kGpuKernelRules, &kGpuGemmRules, options};
}

}  // namespace ferrite
