// Test results in the XML that CI services read.

#ifndef FERRITE_TOOLS_CLI_JUNIT_H_
#define FERRITE_TOOLS_CLI_JUNIT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ferrite::cli {

// Its texts may hold any bytes.
struct TestCase {
  // An error means that the test could not be made.
  enum class Result : uint8_t { kPassed, kFailed, kError };

  std::string name;
  Result result = Result::kPassed;
  std::string message;
  std::string details;
  double seconds = 0;
};

std::string ToJunit(std::string_view suite, std::span<const TestCase> cases);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_CLI_JUNIT_H_
