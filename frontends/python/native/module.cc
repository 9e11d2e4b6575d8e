// The module ferrite._native, which ferrite/_native.pyi documents.

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "dlpack/dlpack.h"
#include "ferrite/frontends/python/native/framework.h"
#include "ferrite/frontends/python/native/objects.h"
#include "ferrite/frontends/python/native/runner.h"
#include "ferrite/frontends/python/native/signals.h"
#include "ferrite/runtime/c_api.h"

namespace ferrite::python {
namespace {

constexpr char kModule[] = "ferrite._native";
constexpr char kProgram[] = "ferrite.Program";
constexpr char kRunner[] = "ferrite.Runner";

FerriteProgram* ToProgram(PyObject* capsule) {
  return static_cast<FerriteProgram*>(PyCapsule_GetPointer(capsule, kProgram));
}

Runner* ToRunner(PyObject* capsule) {
  return static_cast<Runner*>(PyCapsule_GetPointer(capsule, kRunner));
}

// The names point into `pairs`, a tuple of (name, value).
bool ReadHints(PyObject* pairs, std::vector<FerriteSizeHint>& hints) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); ++i) {
    FerriteSizeHint& hint = hints.emplace_back();
    if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "sL", &hint.name,
                          &hint.value)) {
      return false;
    }
  }
  return true;
}

// Views the arrays of `pairs`, a tuple of (name, array), which `owners` keep.
bool ReadTensors(PyObject* pairs, std::vector<FerriteNamedTensor>& tensors,
                 std::vector<Object>& owners) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); ++i) {
    FerriteNamedTensor& named = tensors.emplace_back();
    PyObject* array;
    if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "sO", &named.name,
                          &array) ||
        !owners.emplace_back(Export(array, named.tensor)))
      return false;
  }
  return true;
}

PyObject* Compile(PyObject* /*module*/, PyObject* arguments) {
  PyObject* source;
  int is_path, gpu;
  PyObject* pairs;
  PyObject* poll = nullptr;
  FerriteCompileOptions options = FERRITE_COMPILE_OPTIONS_INIT;
  Py_ssize_t path_length;
  PyObject *fixed_sizes, *fixed_inputs, *examples;
  std::vector<FerriteSizeHint> hints, sizes;
  std::vector<FerriteNamedTensor> inputs, shapes;
  std::vector<Object> owners;
  if (!PyArg_ParseTuple(arguments, "OpiO!(z#sz#dzO!O!O!)|O", &source, &is_path,
                        &gpu, &PyTuple_Type, &pairs, &options.dump_dir,
                        &path_length, &options.unfused, &options.tuning_file,
                        &path_length, &options.tune_seconds, &options.tier,
                        &PyTuple_Type, &fixed_sizes, &PyTuple_Type,
                        &fixed_inputs, &PyTuple_Type, &examples, &poll) ||
      !ReadHints(pairs, hints) || !ReadHints(fixed_sizes, sizes) ||
      !ReadTensors(fixed_inputs, inputs, owners) ||
      !ReadTensors(examples, shapes, owners)) {
    return nullptr;
  }
  char* text = nullptr;
  Py_ssize_t length = 0;
  const FerriteProgram* earlier =
      PyCapsule_IsValid(source, kProgram) ? ToProgram(source) : nullptr;
  if (earlier == nullptr &&
      PyBytes_AsStringAndSize(source, &text, &length) != 0)
    return nullptr;
  if (gpu >= 0) options.device = {kDLCUDA, gpu};
  options.size_hints = hints.data();
  options.size_hint_count = hints.size();
  options.fixed_sizes = sizes.data();
  options.fixed_size_count = sizes.size();
  options.fixed_inputs = inputs.data();
  options.fixed_input_count = inputs.size();
  options.examples = shapes.data();
  options.example_count = shapes.size();
  SignalWatch signals(poll);
  options.interrupt = signals.interrupt();
  FerriteProgram* program = nullptr;
  if (!CheckWithoutGil([&](FerriteError* error) {
        if (earlier != nullptr)
          return ferrite_compile_again(earlier, &options, &program, error);
        return is_path ? ferrite_compile_file(text, &options, &program, error)
                       : ferrite_compile_text(text, length, &options, &program,
                                              error);
      })) {
    ferrite_program_destroy(program);
    return nullptr;
  }
  PyObject* const capsule = PyCapsule_New(
      program, kProgram,
      [](PyObject* self) { ferrite_program_destroy(ToProgram(self)); });
  if (capsule == nullptr) ferrite_program_destroy(program);
  return capsule;
}

PyObject* Save(PyObject* /*module*/, PyObject* arguments) {
  const char *text, *path;
  Py_ssize_t length;
  PyObject* triples;
  if (!PyArg_ParseTuple(arguments, "y#O!y", &text, &length, &PyTuple_Type,
                        &triples, &path))
    return nullptr;
  std::vector<FerriteConstant> constants;
  for (Py_ssize_t i = 0; i < PyTuple_Size(triples); ++i) {
    const char* name;
    Py_ssize_t address, bytes;
    if (!PyArg_ParseTuple(PyTuple_GetItem(triples, i), "snn", &name, &address,
                          &bytes))
      return nullptr;
    constants.push_back({name, reinterpret_cast<const void*>(address),
                         static_cast<size_t>(bytes)});
  }
  const bool done = CheckWithoutGil([&](FerriteError* error) {
    return ferrite_save_graph(text, length, constants.data(), constants.size(),
                              path, error);
  });
  return done ? Py_NewRef(Py_None) : nullptr;
}

PyObject* InitialValue(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule;
  int input;
  Py_ssize_t bytes;
  if (!PyArg_ParseTuple(arguments, "Oin", &capsule, &input, &bytes) ||
      ToProgram(capsule) == nullptr)
    return nullptr;
  const void* value =
      ferrite_program_info(ToProgram(capsule))->initial_values[input];
  if (value == nullptr) return Py_NewRef(Py_None);
  return PyByteArray_FromStringAndSize(static_cast<const char*>(value), bytes);
}

PyObject* DefaultThreads(PyObject* /*module*/, PyObject* /*nothing*/) {
  int32_t threads = 0;
  const bool found = Check([&](FerriteError* error) {
    return ferrite_default_threads(&threads, error);
  });
  return found ? PyLong_FromLong(threads) : nullptr;
}

// Returns a list of `convert(item)`, which makes a new reference.
template <typename T, typename Convert>
PyObject* ToList(const T* items, int count, Convert convert) {
  Object list(PyList_New(count));
  for (int i = 0; list && i < count; ++i) {
    PyObject* const item = convert(items[i]);
    if (item == nullptr || PyList_SetItem(list.get(), i, item) != 0) {
      return nullptr;
    }
  }
  return list.release();
}

PyObject* Describe(PyObject* /*module*/, PyObject* capsule) {
  const FerriteProgram* const program = ToProgram(capsule);
  if (program == nullptr) return nullptr;
  const FerriteProgramInfo& info = *ferrite_program_info(program);
  const auto describe = [](const FerriteTensorInfo& tensor) {
    return Py_BuildValue("ss", tensor.name, tensor.type);
  };
  return Py_BuildValue(
      "{sssNsNsNsNsNsiss}", "name", info.name,  //
      "sizes", ToList(info.size_names, info.size_count, PyUnicode_FromString),
      "inputs", ToList(info.inputs, info.input_count, describe),     //
      "outputs", ToList(info.outputs, info.output_count, describe),  //
      "overwrites",
      ToList(info.overwritten_inputs, info.output_count, PyLong_FromLong),
      "depends_on_data",
      ToList(info.depends_on_data, info.output_count, PyBool_FromLong),
      "kernels", info.step_count, "summary", info.summary);
}

// The method `Method` of the runner in the capsule `self`, as a Python
// function.
template <Object (Runner::*Method)(std::span<PyObject* const>)>
PyObject* BindMethod(const char* name, PyObject* self, PyObject* module_name) {
  const auto call =
      +[](PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
        return (ToRunner(self)->*Method)(std::span(arguments, count)).release();
      };
  // Python reads the definition but asks for a pointer that is not to const.
  static PyMethodDef definition = {
      name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
      METH_FASTCALL, nullptr};
  return PyCFunction_NewEx(&definition, self, module_name);
}

PyObject* Bind(PyObject* /*module*/, PyObject* arguments) {
  PyObject* program;
  int threads = 0;
  PyObject* description = nullptr;
  if (!PyArg_ParseTuple(arguments, "O|iO!", &program, &threads, &PyTuple_Type,
                        &description) ||
      ToProgram(program) == nullptr) {
    return nullptr;
  }
  std::unique_ptr<Framework> framework;
  if (description != nullptr) {
    framework = Framework::Create(description);
    if (!framework) return nullptr;
  }
  const Object module_name(PyUnicode_FromString(kModule));
  if (!module_name) return nullptr;
  auto* const runner =
      new Runner(ToProgram(program), Object(Py_NewRef(program)), threads,
                 std::move(framework));
  const Object self(PyCapsule_New(
      runner, kRunner, [](PyObject* capsule) { delete ToRunner(capsule); }));
  if (!self) {
    delete runner;
    return nullptr;
  }
  return Py_BuildValue(
      "NN",
      BindMethod<&Runner::Resolve>("resolve", self.get(), module_name.get()),
      BindMethod<&Runner::Run>("run", self.get(), module_name.get()));
}

}  // namespace
}  // namespace ferrite::python

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python fixes the name.
PyMODINIT_FUNC PyInit__native() {
  namespace python = ferrite::python;
  static PyMethodDef functions[] = {
      {"compile", python::Compile, METH_VARARGS, nullptr},
      {"save", python::Save, METH_VARARGS, nullptr},
      {"initial_value", python::InitialValue, METH_VARARGS, nullptr},
      {"default_threads", python::DefaultThreads, METH_NOARGS, nullptr},
      {"describe", python::Describe, METH_O, nullptr},
      {"bind", python::Bind, METH_VARARGS, nullptr},
      {},
  };
  static PyModuleDef module = {
      .m_base = PyModuleDef_HEAD_INIT,
      .m_name = python::kModule,
      .m_methods = functions,
  };
  return PyModuleDef_Init(&module);
}
