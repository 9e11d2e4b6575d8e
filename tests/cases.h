// Graphs written as text, checked against the interpreter on every target.

#ifndef FERRITE_TESTS_CASES_H_
#define FERRITE_TESTS_CASES_H_

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/scheduler/options.h"

namespace ferrite {

struct Case {
  std::string_view inputs;
  std::string_view body;       // may use the combiner `affine`, of (i64, i16)
  std::string_view mark = {};  // in the plan
  std::vector<SizeBindings> sizes = {{}};
};

Graph GraphOf(const Case& test);

// Runs each case with random inputs at each of its sizes, of which the first
// are its hints, and expects its mark and the interpreter's results.
void CheckCases(std::span<const Case> cases, const CompileOptions& options);
void EmulateCases(std::span<const Case> cases,
                  const ScheduleOptions& options = {});

// For cases whose roundings are not the interpreter's, such as attention in 16
// bits. They are compared as the command does it, at each of their sizes.
using Runner = std::function<std::vector<Tensor>(const Graph&, const Arguments&,
                                                 const Case&)>;
void CheckRoughly(std::span<const Case> cases, const Runner& run);

// Both expect the case's mark. With two multiprocessors, each block of a
// pipeline takes many tiles.
Runner Compiled(const CompileOptions& options);
Runner OnSmallGpu(ForcedGemm form);

}  // namespace ferrite

#endif  // FERRITE_TESTS_CASES_H_
