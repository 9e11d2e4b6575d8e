// Calls a program with Python's objects as its arguments.

#ifndef FERRITE_FRONTENDS_PYTHON_NATIVE_RUNNER_H_
#define FERRITE_FRONTENDS_PYTHON_NATIVE_RUNNER_H_

#include <memory>
#include <span>
#include <vector>

#include "ferrite/frontends/python/native/framework.h"
#include "ferrite/frontends/python/native/objects.h"
#include "ferrite/runtime/c_api.h"

namespace ferrite::python {

// Any number of Python threads may use one runner at once.
class Runner {
 public:
  // `owner` keeps `program` alive. Without a framework, tensors are read
  // through `__dlpack__`, and the threads and the workspace are Ferrite's own.
  // `threads` is the most that a call uses, or 0 for the default.
  Runner(const FerriteProgram* program, Object owner, int threads,
         std::unique_ptr<Framework> framework);
  ~Runner();

  // Takes a value for each size and then the inputs, which may all be left out
  // if no size is to be inferred. Returns a list of the outputs' shapes and
  // strides.
  Object Resolve(std::span<PyObject* const> arguments);

  // Takes the same and then the outputs, which it fills, and returns None. In
  // place of an output whose shape depends on data it takes a function that
  // allocates one, given a shape and strides. It then returns all the outputs.
  Object Run(std::span<PyObject* const> arguments);

 private:
  struct Frame;

  bool Bind(std::span<PyObject* const> arguments, int input_count,
            int output_count, Frame& frame, FerriteCall& call) const;

  bool View(PyObject* tensor, DLTensor& view, Frame& frame) const;
  bool HasHeldOutputs() const;
  Object Collect(std::span<PyObject* const> outputs, Frame& frame,
                 void* stream) const;

  Object owner_;
  const FerriteProgram* program_;
  const FerriteProgramInfo& info_;
  int threads_;
  std::unique_ptr<Framework> framework_;
  std::vector<std::unique_ptr<Frame>> idle_frames_;  // guarded by the GIL
};

}  // namespace ferrite::python

#endif  // FERRITE_FRONTENDS_PYTHON_NATIVE_RUNNER_H_
