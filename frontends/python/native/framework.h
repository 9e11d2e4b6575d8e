// What a tensor library lends to a call: its tensors' memory, its allocator,
// its stream and its threads. Nothing of the library is linked; it is reached
// through DLPack's exchange API and two Python functions.

#ifndef FERRITE_FRONTENDS_PYTHON_NATIVE_FRAMEWORK_H_
#define FERRITE_FRONTENDS_PYTHON_NATIVE_FRAMEWORK_H_

#include <memory>
#include <optional>

#include "dlpack/dlpack.h"
#include "ferrite/frontends/python/native/objects.h"
#include "ferrite/frontends/python/native/openmp_pool.h"
#include "ferrite/runtime/c_api.h"

namespace ferrite::python {

class Framework {
 public:
  // `description` is a _Framework of _native.pyi.
  static std::unique_ptr<Framework> Create(PyObject* description);

  Framework(const Framework&) = delete;
  Framework& operator=(const Framework&) = delete;

  // The view's shape and strides hold only until Python runs again.
  bool View(PyObject* tensor, DLTensor& view) const;

  // Sets the current stream of a GPU, or the threads of the CPU.
  bool Lend(DLDevice device, FerriteCall& call) const;

  // Sets a workspace of `bytes`, and returns the tensor that owns it.
  Object LendWorkspace(int64_t bytes, FerriteCall& call) const;

 private:
  Framework() = default;

  Object tensor_type_;
  Object allocate_;
  Object thread_count_;
  const DLPackExchangeAPI* exchange_ = nullptr;
  std::optional<OpenMpPool> openmp_;
  FerriteThreadPool pool_ = {};
};

}  // namespace ferrite::python

#endif  // FERRITE_FRONTENDS_PYTHON_NATIVE_FRAMEWORK_H_
