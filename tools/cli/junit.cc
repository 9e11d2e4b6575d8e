#include "ferrite/tools/cli/junit.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "ferrite/tools/text.h"

namespace ferrite::cli {
namespace {

using enum TestCase::Result;

std::string Element(std::string_view suite, const TestCase& test) {
  const std::string start =
      absl::StrFormat(R"(    <testcase classname="%s" name="%s" time="%.3f")",
                      EscapeXml(suite), EscapeXml(test.name), test.seconds);
  if (test.result == kPassed) return start + "/>\n";
  const char* tag = test.result == kFailed ? "failure" : "error";
  return absl::StrFormat(
      "%s>\n      <%s message=\"%s\">%s</%s>\n    </testcase>\n", start, tag,
      EscapeXml(test.message), EscapeXml(test.details), tag);
}

}  // namespace

std::string ToJunit(std::string_view suite, std::span<const TestCase> cases) {
  std::string elements;
  double seconds = 0;
  for (const TestCase& test : cases) {
    elements += Element(suite, test);
    seconds += test.seconds;
  }
  return absl::StrFormat(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="%s" tests="%d" failures="%d" errors="%d" time="%.3f">
%s  </testsuite>
</testsuites>
)",
      EscapeXml(suite), cases.size(),
      std::ranges::count(cases, kFailed, &TestCase::result),
      std::ranges::count(cases, kError, &TestCase::result), seconds, elements);
}

}  // namespace ferrite::cli
