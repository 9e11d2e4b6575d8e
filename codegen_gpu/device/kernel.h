// The device library: all that a generated kernel includes.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_KERNEL_H_
#define FERRITE_CODEGEN_GPU_DEVICE_KERNEL_H_

// IWYU pragma: begin_exports
#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/cluster.h"
#include "ferrite/codegen_gpu/device/combiners.h"
#include "ferrite/codegen_gpu/device/cooperation.h"
#include "ferrite/codegen_gpu/device/faults.h"
#include "ferrite/codegen_gpu/device/horizontal_fusion.h"
#include "ferrite/codegen_gpu/device/look_back.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/math.h"
#include "ferrite/codegen_gpu/device/memory.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/scan.h"
#include "ferrite/codegen_gpu/device/sort.h"
#include "ferrite/codegen_gpu/device/tile.h"
#include "ferrite/codegen_gpu/device/types.h"
#include "ferrite/codegen_gpu/device/wide_load.h"
// IWYU pragma: end_exports

#endif  // FERRITE_CODEGEN_GPU_DEVICE_KERNEL_H_
