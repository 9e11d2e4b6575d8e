// What `ferrite bench` measured, and the ways to show it.

#ifndef FERRITE_TOOLS_CLI_BENCH_REPORT_H_
#define FERRITE_TOOLS_CLI_BENCH_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ferrite/ir/expr.h"

namespace ferrite::cli {

struct Timing {
  int step = 0;  // a position in Plan::steps
  std::vector<std::string> operators;
  std::vector<double> samples;  // in seconds; as many for each kernel
  double seconds = 0;           // their median
  // What the cost model expects, if the plan was made for the sizes of the
  // call.
  std::optional<double> estimated_seconds;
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
  std::optional<Timing> total;  // of whole calls, unless one kernel ran alone
};

std::string ToTable(const BenchReport& report);
std::string ToJson(const BenchReport& report);

// In the Trace Event Format, which Perfetto and Chrome read. Only durations are
// measured, so the samples are laid end to end.
std::string ToTrace(const BenchReport& report);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_BENCH_REPORT_H_
