// What the extension needs of Python's C API beyond the API itself.
//
// Throughout this folder a function that fails sets a Python exception and
// returns false or null, and all functions are called with the GIL held.

#ifndef FERRITE_FRONTENDS_PYTHON_NATIVE_OBJECTS_H_
#define FERRITE_FRONTENDS_PYTHON_NATIVE_OBJECTS_H_

#include <Python.h>

#include <memory>

#include "absl/functional/function_ref.h"
#include "ferrite/runtime/c_api.h"

namespace ferrite::python {

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};

// Owns one reference.
using Object = std::unique_ptr<PyObject, DropReference>;

// A function of the C API, with all its arguments but the last.
using ApiCall = absl::FunctionRef<FerriteStatus(FerriteError*)>;

// Makes the call, and turns a failure into the matching exception.
bool Check(ApiCall call);

// The same, while other Python threads run.
bool CheckWithoutGil(ApiCall call);

// Views `array`, and returns the capsule that keeps the view valid.
Object Export(PyObject* array, DLTensor& view);

}  // namespace ferrite::python

#endif  // FERRITE_FRONTENDS_PYTHON_NATIVE_OBJECTS_H_
