// Runs and times a program on Tensors, whichever device it was compiled for.
//
//   FERRITE_ASSIGN_OR_RETURN(Program program, Compile(graph, options));
//   FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
//                            RunOnTensors(program, inputs));

#ifndef FERRITE_RUNTIME_PREPARED_CALL_H_
#define FERRITE_RUNTIME_PREPARED_CALL_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/jit.h"

namespace ferrite {

struct RunOptions {
  // Any of the graph's sizes; the others come from the inputs. One that only a
  // stride mentions takes the value that it has in a row-major tensor.
  SizeBindings sizes;
  // As FerriteCall::threads.
  int threads = 0;
  // Each input and output starts this many elements past an aligned address.
  int misalignment = 0;
  // Those that the graph calls. They must outlive a PreparedCall.
  std::span<const FerriteFunction> functions;
};

// What one run of one of Plan::segments has left in memory so far.
struct Trace {
  SizeBindings sizes;          // data sizes too
  std::vector<Tensor> inputs;  // of the segment's graph
  // For each of Plan::steps up to the next, row-major copies of its
  // Step::results; none if it was skipped, or is not of the segment.
  std::vector<std::vector<Tensor>> results;
  // If the next step met a bad index, divisor or size, the message.
  std::string fault;
  bool has_ended = false;
};

// Inputs and outputs in the device's memory, with a context, ready to run any
// number of times. Each run starts from the state that it was given.
class PreparedCall {
 public:
  // Copies `inputs` to their declared strides. Where those put several elements
  // in one place, the elements must be equal.
  static absl::StatusOr<PreparedCall> Create(const Program& program,
                                             std::span<const Tensor> inputs,
                                             const RunOptions& options = {});

  PreparedCall(PreparedCall&&) noexcept;
  PreparedCall& operator=(PreparedCall&&) noexcept;
  ~PreparedCall();

  // The value of every size, with which to evaluate the plan's expressions. A
  // data size has the last value that Run gave it, or else its hint.
  const SizeBindings& sizes() const;

  // Runs the program and waits for it.
  absl::Status Run();

  // Row-major copies of what the last run wrote.
  absl::StatusOr<std::vector<Tensor>> Outputs() const;

  // Runs `repeats` times back to back, and returns the mean in seconds, by the
  // device's clock. The first run is slow, so call Run before timing.
  absl::StatusOr<double> Time(int repeats);

  // Runs once, and returns the positions in Plan::steps that it went through.
  absl::StatusOr<std::vector<int>> FindPath();

  // Returns the seconds that a run spends in each of Plan::steps. Reading a
  // GPU's clock adds a few microseconds to each.
  absl::StatusOr<std::vector<double>> TimeSteps();

  // Runs the steps before this one, and then times it as Time does a call. A
  // step that updates a temporary in place reads its own results again.
  // Fails if the call does not get there.
  absl::StatusOr<double> TimeStep(int step, int repeats);

  // Runs step by step, waiting for each and copying what it stored. It calls
  // `goes_on` before each step of a segment, and when the segment has ended.
  absl::Status TraceSteps(
      absl::FunctionRef<absl::StatusOr<bool>(const Trace&)> goes_on);

 private:
  struct State;
  explicit PreparedCall(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Prepares a call, runs it, and returns its outputs.
absl::StatusOr<std::vector<Tensor>> RunOnTensors(
    const Program& program, std::span<const Tensor> inputs,
    const RunOptions& options = {});

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_PREPARED_CALL_H_
