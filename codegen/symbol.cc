#include "ferrite/codegen/symbol.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_cat.h"

namespace ferrite {

std::string KernelSymbol(const Plan& plan, int kernel) {
  constexpr size_t kLongest = 64;  // about what a profiler's column shows
  const auto step = std::ranges::find(plan.steps, kernel, &Step::kernel);
  std::string symbol = absl::StrCat("ferrite_", step - plan.steps.begin());
  for (const std::string& name : step->operators) {
    if (symbol.size() + name.size() >= kLongest) return symbol + "_etc";
    absl::StrAppend(&symbol, "_", name);
  }
  return symbol;
}

}  // namespace ferrite
