#include "ferrite/tools/cli/bench_report.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/text.h"

namespace ferrite::cli {
namespace {

struct Rates {
  Rates(const Timing& timing, const BenchReport& report)
      : gigabytes(Ratio(timing.bytes / 1e9, timing.seconds)),
        gigaflops(Ratio(timing.operations / 1e9, timing.seconds)),
        of_copy(Ratio(gigabytes * 1e9, report.copy_bytes_per_second)) {}

  static double Ratio(double a, double b) { return b > 0 ? a / b : 0; }

  double gigabytes;
  double gigaflops;
  double of_copy;
};

std::string TableRow(std::string_view label, const Timing& timing,
                     const BenchReport& report) {
  const Rates rates(timing, report);
  return absl::StrFormat(
      "%6s %9s %9s %9s %8.1f %7.0f%% %9.1f%s%s\n", label,
      FormatSeconds(timing.seconds),
      timing.estimated_seconds ? FormatSeconds(*timing.estimated_seconds) : "",
      FormatBytes(timing.bytes), rates.gigabytes, 100 * rates.of_copy,
      rates.gigaflops, timing.operators.empty() ? "" : "  ",
      Printable(absl::StrJoin(timing.operators, ", ")));
}

std::string JsonFields(const Timing& timing, const BenchReport& report) {
  const Rates rates(timing, report);
  return absl::StrFormat(
      R"("seconds": %g, "estimated_seconds": %s, )"
      R"("bytes": %d, "operations": %d, "gb_per_second": %g, )"
      R"("gflop_per_second": %g, "fraction_of_copy": %g)",
      timing.seconds,
      timing.estimated_seconds ? absl::StrCat(*timing.estimated_seconds)
                               : "null",
      timing.bytes, timing.operations, rates.gigabytes, rates.gigaflops,
      rates.of_copy);
}

// A span of the one track in a trace. `fields` is the inside of a JSON object.
std::string Span(std::string_view name, std::string_view category,
                 int64_t start_ns, int64_t end_ns, std::string_view fields) {
  return absl::StrFormat(
      R"({"name": %s, "cat": "%s", "ph": "X", "pid": 1, "tid": 1, )"
      R"("ts": %.3f, "dur": %.3f, "args": {%s}})",
      JsonString(name), category, start_ns / 1e3, (end_ns - start_ns) / 1e3,
      fields);
}

}  // namespace

std::string ToTable(const BenchReport& report) {
  std::string text = absl::StrFormat(
      "%s on %s%s%s\n%s in %s; a copy that moves %s runs at %.1f GB/s\n\n"
      "kernel      time  estimate   traffic     GB/s  of copy   GFLOP/s  "
      "operators\n",
      Printable(report.graph), report.device,
      report.sizes.empty() ? "" : " with ", FormatSizes(report.sizes),
      report.cached ? "loaded from the cache" : "compiled",
      FormatSeconds(report.compile_seconds), FormatBytes(report.copy_bytes),
      report.copy_bytes_per_second / 1e9);
  for (const Timing& kernel : report.kernels) {
    text += TableRow(absl::StrCat(kernel.step), kernel, report);
  }
  if (report.total) text += TableRow("total", *report.total, report);
  return text;
}

std::string ToJson(const BenchReport& report) {
  std::vector<std::string> sizes, kernels;
  for (const auto& [name, value] : report.sizes) {
    sizes.push_back(absl::StrCat(JsonString(name), ": ", value));
  }
  for (const Timing& kernel : report.kernels) {
    std::vector<std::string> operators;
    for (const std::string& name : kernel.operators) {
      operators.push_back(JsonString(name));
    }
    kernels.push_back(absl::StrCat("\n    {\"kernel\": ", kernel.step,
                                   ", \"operators\": [",
                                   absl::StrJoin(operators, ", "), "], ",
                                   JsonFields(kernel, report), "}"));
  }
  return absl::StrFormat(
      R"({
  "graph": %s,
  "device": %s,
  "sizes": {%s},
  "compile_seconds": %g,
  "cached": %v,
  "copy": {"bytes": %d, "gb_per_second": %g},
  "kernels": [%s
  ],
  "total": %s
}
)",
      JsonString(report.graph), JsonString(report.device),
      absl::StrJoin(sizes, ", "), report.compile_seconds, report.cached,
      report.copy_bytes, report.copy_bytes_per_second / 1e9,
      absl::StrJoin(kernels, ","),
      report.total ? absl::StrCat("{", JsonFields(*report.total, report), "}")
                   : "null");
}

std::string ToTrace(const BenchReport& report) {
  std::vector<std::string> events = {absl::StrFormat(
      R"({"name": "process_name", "ph": "M", "pid": 1, "args": {"name": %s}})",
      JsonString(absl::StrCat(report.graph, " on ", report.device)))};
  const size_t samples =
      report.kernels.empty() ? 0 : report.kernels[0].samples.size();
  // In whole nanoseconds, so that no rounding makes two spans overlap.
  int64_t now = 0;
  for (size_t sample = 0; sample < samples; ++sample) {
    const int64_t start = now;
    std::vector<std::string> launches;
    for (Timing kernel : report.kernels) {
      kernel.seconds = kernel.samples[sample];
      const int64_t end = now + std::llround(kernel.seconds * 1e9);
      const std::string name = absl::StrCat(
          kernel.step, ": ", absl::StrJoin(kernel.operators, ", "));
      launches.push_back(
          Span(name, "kernel", now, end, JsonFields(kernel, report)));
      now = end;
    }
    events.push_back(Span(report.graph, "call", start, now,
                          absl::StrCat("\"sample\": ", sample)));
    events.insert(events.end(), launches.begin(), launches.end());
  }
  return absl::StrCat("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n",
                      absl::StrJoin(events, ",\n"), "\n]}\n");
}

}  // namespace ferrite::cli
