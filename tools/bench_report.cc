#include "ferrite/tools/bench_report.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "ferrite/tools/command_line.h"
#include "ferrite/tools/job.h"

namespace ferrite::cli {
namespace {

// Three digits and a unit; each of `units` is 1000 times the one before.
std::string WithUnit(double amount, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= 1000;
  return absl::StrFormat("%.3g %s", amount, *unit);
}

std::string FormatSeconds(double seconds) {
  return WithUnit(seconds * 1e9, {"ns", "us", "ms", "s"});
}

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
  return absl::StrFormat("%6s %9s %9s %8.1f %7.0f%% %9.1f%s%s\n", label,
                         FormatSeconds(timing.seconds),
                         FormatBytes(timing.bytes), rates.gigabytes,
                         100 * rates.of_copy, rates.gigaflops,
                         timing.operators.empty() ? "" : "  ",
                         Printable(absl::StrJoin(timing.operators, ", ")));
}

// A name need not be UTF-8, so what is not ASCII keeps its C escape.
std::string JsonString(std::string_view text) {
  return absl::StrCat("\"",
                      absl::StrReplaceAll(absl::CEscape(text),
                                          {{"\\", "\\\\"}, {"\"", "\\\""}}),
                      "\"");
}

std::string JsonFields(const Timing& timing, const BenchReport& report) {
  const Rates rates(timing, report);
  return absl::StrFormat(
      R"("seconds": %g, "bytes": %d, "operations": %d, "gb_per_second": %g, )"
      R"("gflop_per_second": %g, "fraction_of_copy": %g)",
      timing.seconds, timing.bytes, timing.operations, rates.gigabytes,
      rates.gigaflops, rates.of_copy);
}

}  // namespace

std::string ToTable(const BenchReport& report) {
  std::string text = absl::StrFormat(
      "%s on %s%s%s\n%s in %s; a copy that moves %s runs at %.1f GB/s\n\n"
      "kernel      time   traffic     GB/s  of copy   GFLOP/s  operators\n",
      Printable(report.graph), report.device,
      report.sizes.empty() ? "" : " with ", FormatSizes(report.sizes),
      report.cached ? "loaded from the cache" : "compiled",
      FormatSeconds(report.compile_seconds), FormatBytes(report.copy_bytes),
      report.copy_bytes_per_second / 1e9);
  for (size_t i = 0; i < report.kernels.size(); ++i) {
    text += TableRow(absl::StrCat(i), report.kernels[i], report);
  }
  return text + TableRow("total", report.total, report);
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
    kernels.push_back(absl::StrCat("\n    {\"operators\": [",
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
  "total": {%s}
}
)",
      JsonString(report.graph), JsonString(report.device),
      absl::StrJoin(sizes, ", "), report.compile_seconds, report.cached,
      report.copy_bytes, report.copy_bytes_per_second / 1e9,
      absl::StrJoin(kernels, ","), JsonFields(report.total, report));
}

std::string FormatBytes(int64_t bytes) {
  return WithUnit(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}

}  // namespace ferrite::cli
