// All that a generated library depends on, besides its graph. Nothing is taken
// from the machine that generates it.

#ifndef FERRITE_TOOLS_COMPILE_OPTIONS_H_
#define FERRITE_TOOLS_COMPILE_OPTIONS_H_

#include <set>
#include <string>

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/compile/names.h"

namespace ferrite::aot {

struct LibraryOptions {
  LibraryNames names;
  Device device = Device::kCpu;
  // Its hints must bind every size: they are also the benchmark's sizes.
  ScheduleOptions schedule;
  // If true, the weights stay in NAME.firw, as they do anyway if they are
  // too many to link.
  bool weights_in_file = false;
  // Where a program finds that file, from its working directory. It is empty,
  // or ends in a slash.
  std::string weights_folder;
  // CPU: how many cores long reductions are split for.
  int cores = 16;
  // CPU: the instruction sets that get kernels.
  std::set<cpu::Isa> isas = {cpu::kAllIsas.begin(), cpu::kAllIsas.end()};
  // CUDA: the compute capabilities that get a cubin.
  std::set<int> architectures = {80, 90};
};

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_OPTIONS_H_
