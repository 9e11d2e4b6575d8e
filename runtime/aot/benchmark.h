// Times a compiled library with Google Benchmark. Generated code fills this in.

#ifndef FERRITE_RUNTIME_AOT_BENCHMARK_H_
#define FERRITE_RUNTIME_AOT_BENCHMARK_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/runtime/aot/description.h"

namespace ferrite::aot {

struct Benchmark {
  struct Input {
    DLDataType dtype;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    // For an integer or a bool, the least and greatest valid values.
    int64_t low;
    int64_t high;
  };

  // Times each variant that this machine runs, on random inputs, and returns
  // the exit status. It takes Google Benchmark's flags.
  int Main(int argc, char** argv) const;

  std::string name;
  Description description;
  std::vector<Input> inputs;
  int32_t output_count = 0;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_BENCHMARK_H_
