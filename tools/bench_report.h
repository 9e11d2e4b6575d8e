// What `ferrite bench` measured, and the two ways to show it.

#ifndef FERRITE_TOOLS_BENCH_REPORT_H_
#define FERRITE_TOOLS_BENCH_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"

namespace ferrite::cli {

struct Timing {
  std::vector<std::string> operators;
  double seconds = 0;
  int64_t bytes = 0;
  int64_t operations = 0;
};

struct BenchReport {
  std::string graph;
  std::string device;
  SizeBindings sizes;
  double compile_seconds = 0;
  bool cached = false;
  int64_t copy_bytes = 0;
  double copy_bytes_per_second = 0;
  std::vector<Timing> kernels;  // in launch order
  Timing total;                 // of whole calls
};

std::string ToTable(const BenchReport& report);
std::string ToJson(const BenchReport& report);

// Such as "12.3 MB".
std::string FormatBytes(int64_t bytes);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_BENCH_REPORT_H_
