#include "ferrite/frontends/python/native/objects.h"

#include <cstring>

#include "ferrite/runtime/c_api.h"

namespace ferrite::python {
namespace {

Object ExceptionType(FerriteStatus status) {
  switch (status) {
    case FERRITE_INVALID_ARGUMENT:
      return Object(Py_NewRef(PyExc_ValueError));
    case FERRITE_NOT_FOUND:
      return Object(Py_NewRef(PyExc_FileNotFoundError));
    case FERRITE_OUT_OF_RANGE:
      return Object(Py_NewRef(PyExc_IndexError));
    default:
      break;
  }
  const Object errors(PyImport_ImportModule("ferrite._errors"));
  if (!errors) return nullptr;
  return Object(PyObject_GetAttrString(
      errors.get(), status == FERRITE_UNIMPLEMENTED ? "Unsupported" : "Error"));
}

}  // namespace

bool Check(ApiCall call) {
  FerriteError error;
  const FerriteStatus status = call(&error);
  if (PyErr_Occurred()) return false;  // from a SignalWatch
  if (status == FERRITE_OK) return true;
  // A message may quote a file that is not UTF-8.
  const Object message(PyUnicode_DecodeUTF8(
      error.message, std::strlen(error.message), "backslashreplace"));
  if (!message) return false;
  if (const Object type = ExceptionType(status)) {
    PyErr_SetObject(type.get(), message.get());
  }
  return false;
}

bool CheckWithoutGil(ApiCall call) {
  return Check([&](FerriteError* error) {
    PyThreadState* const thread = PyEval_SaveThread();
    const FerriteStatus status = call(error);
    PyEval_RestoreThread(thread);
    return status;
  });
}

Object Export(PyObject* array, DLTensor& view) {
  // Only the versioned form can carry a read-only array.
  const Object options(Py_BuildValue(
      "{s(ii)}", "max_version", DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION));
  const Object nothing(PyTuple_New(0));
  if (!options || !nothing) return nullptr;
  const Object method(PyObject_GetAttrString(array, "__dlpack__"));
  if (!method) return nullptr;
  Object capsule(PyObject_Call(method.get(), nothing.get(), options.get()));
  if (!capsule) return nullptr;
  const auto* managed = static_cast<const DLManagedTensorVersioned*>(
      PyCapsule_GetPointer(capsule.get(), "dltensor_versioned"));
  if (managed == nullptr) return nullptr;
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    PyErr_Format(PyExc_TypeError,
                 "%R uses version %u of DLPack, but Ferrite reads version %d",
                 Py_TYPE(array), managed->version.major, DLPACK_MAJOR_VERSION);
    return nullptr;
  }
  view = managed->dl_tensor;
  return capsule;
}

}  // namespace ferrite::python
