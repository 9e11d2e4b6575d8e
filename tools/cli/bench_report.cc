#include "ferrite/tools/cli/bench_report.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/text.h"
#include "nlohmann/json.hpp"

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

using Json = nlohmann::ordered_json;

Json Measures(const Timing& timing, const BenchReport& report) {
  const Rates rates(timing, report);
  return {{"seconds", timing.seconds},
          {"estimated_seconds",
           timing.estimated_seconds ? Json(*timing.estimated_seconds) : Json()},
          {"bytes", timing.bytes},
          {"operations", timing.operations},
          {"gb_per_second", rates.gigabytes},
          {"gflop_per_second", rates.gigaflops},
          {"fraction_of_copy", rates.of_copy}};
}

// A span of the one track in a trace.
Json Span(std::string_view name, std::string_view category, int64_t start_ns,
          int64_t end_ns, Json arguments) {
  return {{"name", name},
          {"cat", category},
          {"ph", "X"},
          {"pid", 1},
          {"tid", 1},
          {"ts", start_ns / 1e3},
          {"dur", (end_ns - start_ns) / 1e3},
          {"args", std::move(arguments)}};
}

// A user's name need not be UTF-8.
std::string Print(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace) +
         "\n";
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
  Json kernels = Json::array();
  for (const Timing& kernel : report.kernels) {
    kernels.push_back(
        {{"kernel", kernel.step}, {"operators", kernel.operators}});
    kernels.back().update(Measures(kernel, report));
  }
  return Print(
      {{"graph", report.graph},
       {"device", report.device},
       {"sizes", report.sizes},
       {"compile_seconds", report.compile_seconds},
       {"cached", report.cached},
       {"copy",
        {{"bytes", report.copy_bytes},
         {"gb_per_second", report.copy_bytes_per_second / 1e9}}},
       {"kernels", kernels},
       {"total", report.total ? Measures(*report.total, report) : Json()}},
      /*indent=*/2);
}

std::string ToTrace(const BenchReport& report) {
  const std::string title = absl::StrCat(report.graph, " on ", report.device);
  std::vector<Json> events;
  events.push_back({{"name", "process_name"},
                    {"ph", "M"},
                    {"pid", 1},
                    {"args", {{"name", title}}}});
  const size_t samples =
      report.kernels.empty() ? 0 : report.kernels[0].samples.size();
  // In whole nanoseconds, so that no rounding makes two spans overlap.
  int64_t now = 0;
  for (size_t sample = 0; sample < samples; ++sample) {
    const int64_t start = now;
    std::vector<Json> launches;
    for (Timing kernel : report.kernels) {
      kernel.seconds = kernel.samples[sample];
      const int64_t end = now + std::llround(kernel.seconds * 1e9);
      const std::string name = absl::StrCat(
          kernel.step, ": ", absl::StrJoin(kernel.operators, ", "));
      launches.push_back(
          Span(name, "kernel", now, end, Measures(kernel, report)));
      now = end;
    }
    events.push_back(
        Span(report.graph, "call", start, now, {{"sample", sample}}));
    events.insert(events.end(), launches.begin(), launches.end());
  }
  return Print({{"displayTimeUnit", "ns"}, {"traceEvents", events}},
               /*indent=*/-1);
}

}  // namespace ferrite::cli
