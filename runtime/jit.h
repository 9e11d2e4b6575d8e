// Compiles a graph for this machine, and runs it on memory that the caller
// owns.
//
//   FERRITE_ASSIGN_OR_RETURN(Program program, Compile(graph));
//   FERRITE_ASSIGN_OR_RETURN(Context context, Context::Create(program));
//   FerriteCall call = FERRITE_CALL_INIT;  // then set its inputs and outputs
//   FERRITE_RETURN_IF_ERROR(context.Run(call));
//
// core/abi.h describes a call. To run on Tensors instead, see prepared_call.h.

#ifndef FERRITE_RUNTIME_JIT_H_
#define FERRITE_RUNTIME_JIT_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

namespace core {
class Context;
}
namespace jit {
struct Executable;
}

// A compiled graph. Its results never change, threads may share it, and a copy
// is another handle to the same one.
class Program {
 public:
  // Its buffers hold no data: that has moved to the device.
  const Plan& plan() const;

  // True if the cache had all its kernels.
  bool was_cached() const;

  // How many of the plan's kernels are prebuilt ones at this moment.
  int CountPrebuilt() const;

  // For the runtime's own use.
  explicit Program(std::shared_ptr<const jit::Executable> executable)
      : executable_(std::move(executable)) {}
  const jit::Executable& executable() const { return *executable_; }

 private:
  std::shared_ptr<const jit::Executable> executable_;
};

// Fails with kUnavailable if the device is missing, or a compiler that it
// needs.
absl::StatusOr<Program> Compile(const Graph& graph,
                                const CompileOptions& options = {});

// The description of the device for which Compile would schedule. It needs no
// compiler, and fails with kUnavailable if the device is missing.
absl::StatusOr<Target> DetectTarget(const CompileOptions& options = {});

// All that calls change: sizes, workspace and threads. A context serves one
// thread at a time, shares nothing with another, and keeps its program alive.
class Context {
 public:
  static absl::StatusOr<Context> Create(Program program);

  Context(Context&&) = default;
  Context& operator=(Context&&) = default;

  // Works out what a call needs from its inputs and sizes. It looks at no other
  // field, and at no tensor's `data`.
  absl::StatusOr<FerriteLayout> Resolve(const FerriteCall& call);

  // Checks a call and runs it; it need not have been resolved. Nothing is
  // allocated unless it takes more workspace or threads than any call before,
  // or sets off a compilation in the background.
  //
  // A bad index or divisor gives kOutOfRange. On a GPU, where Run only puts the
  // kernels on the stream, that comes from Synchronize or a later Run, which
  // then runs nothing.
  absl::Status Run(const FerriteCall& call);

  // The outputs of the last run, with those whose shapes depend on data, as
  // ferrite_results in c_api.h gives them.
  absl::StatusOr<FerriteLayout> Results();

  // Waits for a CUDA stream. On a CPU there is nothing to wait for.
  absl::Status Synchronize(void* stream = nullptr);

 private:
  explicit Context(std::shared_ptr<core::Context> core)
      : core_(std::move(core)) {}

  std::shared_ptr<core::Context> core_;
};

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_JIT_H_
