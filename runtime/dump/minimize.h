// Shrinks a failing call to a small one that still fails.

#ifndef FERRITE_RUNTIME_DUMP_MINIMIZE_H_
#define FERRITE_RUNTIME_DUMP_MINIMIZE_H_

#include "absl/functional/function_ref.h"
#include "ferrite/runtime/dump/dump.h"

namespace ferrite {

// Returns a dump for which `fails` is true, as it must be for `dump`, and in
// which no one of these changes would keep it so:
//
//   - dropping an output;
//   - replacing an operation by an input that holds the interpreter's result;
//   - replacing an operation by an operand of the same type;
//   - halving a symbolic size, with the inputs cropped to fit.
//
// Operations go in halves, then quarters and so on, so a fault that needs a few
// of them takes a number of trials that is logarithmic in the graph's size. The
// result, like each dump that `fails` sees, has no recorded outcome.
Dump Minimize(Dump dump, absl::FunctionRef<bool(const Dump&)> fails);

// The nodes other than inputs, splats and iotas.
int CountOperations(const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_MINIMIZE_H_
