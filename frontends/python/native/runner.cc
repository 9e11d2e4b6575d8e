#include "ferrite/frontends/python/native/runner.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "dlpack/dlpack.h"
#include "ferrite/frontends/python/native/framework.h"
#include "ferrite/frontends/python/native/objects.h"
#include "ferrite/frontends/python/native/signals.h"
#include "ferrite/runtime/c_api.h"

namespace ferrite::python {
namespace {

// DLPack vouches for a view's shape and strides only until Python runs again.
void MoveLayout(DLTensor& view, std::vector<int64_t>& to) {
  const int rank = std::max(view.ndim, 0);
  to.resize(2 * static_cast<size_t>(rank));
  int64_t* place = to.data();
  for (int64_t** list : {&view.shape, &view.strides}) {
    if (*list != nullptr) *list = std::copy_n(*list, rank, place) - rank;
    place += rank;
  }
}

Object ToTuple(const int64_t* values, int count) {
  Object tuple(PyTuple_New(count));
  for (int i = 0; tuple && i < count; ++i) {
    PyObject* const item = PyLong_FromLongLong(values[i]);
    if (item == nullptr || PyTuple_SetItem(tuple.get(), i, item) != 0) {
      return nullptr;
    }
  }
  return tuple;
}

Object ShapeAndStrides(const DLTensor& tensor) {
  const Object shape = ToTuple(tensor.shape, tensor.ndim);
  const Object strides = ToTuple(tensor.strides, tensor.ndim);
  return Object(shape && strides ? PyTuple_Pack(2, shape.get(), strides.get())
                                 : nullptr);
}

// One of the `idle` objects, or a new one, which belongs to a call until it
// returns. The GIL guards the list.
template <typename T>
class Lease {
 public:
  explicit Lease(std::vector<std::unique_ptr<T>>& idle) : idle_(idle) {
    if (idle_.empty()) idle_.push_back(std::make_unique<T>());
    object_ = std::move(idle_.back());
    idle_.pop_back();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { idle_.push_back(std::move(object_)); }

  T& operator*() const { return *object_; }

 private:
  std::vector<std::unique_ptr<T>>& idle_;
  std::unique_ptr<T> object_;
};

struct Workers {
  std::unique_ptr<FerriteThreadPool, void (*)(FerriteThreadPool*)> pool = {
      ferrite_thread_pool_create(), ferrite_thread_pool_destroy};
};

// All programs take turns with one pool. Only calls that overlap start more.
std::vector<std::unique_ptr<Workers>>& IdleWorkers() {
  static absl::NoDestructor<std::vector<std::unique_ptr<Workers>>> idle;
  return *idle;
}

}  // namespace

// What one call changes. Frames are reused, so that a call allocates nothing.
struct Runner::Frame {
  ~Frame() { ferrite_context_destroy(context); }

  FerriteContext* context = nullptr;
  std::vector<int64_t> sizes;
  std::vector<DLTensor> tensors;
  std::vector<std::vector<int64_t>> layouts;  // of each tensor
  std::vector<Object> borrowed;  // whatever owns memory that the call uses
};

Runner::Runner(const FerriteProgram* program, Object owner, int threads,
               std::unique_ptr<Framework> framework)
    : owner_(std::move(owner)),
      program_(program),
      info_(*ferrite_program_info(program)),
      threads_(threads),
      framework_(std::move(framework)) {}

Runner::~Runner() = default;

Object Runner::Resolve(std::span<PyObject* const> arguments) {
  const Lease lease(idle_frames_);
  Frame& frame = *lease;
  const absl::Cleanup give_back = [&] { frame.borrowed.clear(); };
  FerriteCall call = FERRITE_CALL_INIT;
  FerriteLayout layout;
  const int inputs =
      arguments.size() == info_.size_count ? 0 : info_.input_count;
  if (!Bind(arguments, inputs, /*output_count=*/0, frame, call) ||
      !Check([&](FerriteError* error) {
        return inputs < info_.input_count
                   ? ferrite_resolve_sizes(frame.context, call.sizes, &layout,
                                           error)
                   : ferrite_resolve(frame.context, &call, &layout, error);
      })) {
    return nullptr;
  }
  Object layouts(PyList_New(0));
  if (!layouts) return nullptr;
  for (const DLTensor& output : std::span(layout.outputs, info_.output_count)) {
    const Object pair = ShapeAndStrides(output);
    if (!pair || PyList_Append(layouts.get(), pair.get()) != 0) return nullptr;
  }
  return layouts;
}

Object Runner::Run(std::span<PyObject* const> arguments) {
  const Lease lease(idle_frames_);
  Frame& frame = *lease;
  const absl::Cleanup give_back = [&] { frame.borrowed.clear(); };
  FerriteCall call = FERRITE_CALL_INIT;
  if (!Bind(arguments, info_.input_count, info_.output_count, frame, call))
    return nullptr;
  const Lease workers(IdleWorkers());
  call.pool = (*workers).pool.get();
  if (framework_) {
    FerriteLayout layout;
    if (!framework_->Lend(info_.device, call) ||
        !Check([&](FerriteError* error) {
          return ferrite_resolve(frame.context, &call, &layout, error);
        })) {
      return nullptr;
    }
    // On a GPU the workspace is freed while kernels may still use it. That is
    // safe, because the allocator reuses it only later on the same stream.
    if (layout.workspace_bytes > 0 &&
        !frame.borrowed.emplace_back(
            framework_->LendWorkspace(layout.workspace_bytes, call))) {
      return nullptr;
    }
  }
  if (threads_ > 0) call.threads = threads_;
  SignalWatch signals;
  call.interrupt = signals.interrupt();
  // Nothing in Python asks the context before it reads a GPU's results.
  call.assert_on_fault = 1;
  const bool done = CheckWithoutGil([&](FerriteError* error) {
    return ferrite_run(frame.context, &call, error);
  });
  if (!done) return nullptr;
  if (!HasHeldOutputs()) return Object(Py_NewRef(Py_None));
  return Collect(arguments.last(info_.output_count), frame, call.stream);
}

bool Runner::HasHeldOutputs() const {
  return std::ranges::count(
             std::span(info_.depends_on_data, info_.output_count), 1) > 0;
}

Object Runner::Collect(std::span<PyObject* const> outputs, Frame& frame,
                       void* stream) const {
  FerriteLayout layout;
  Object results(PyList_New(0));
  if (!results || !Check([&](FerriteError* error) {
        return ferrite_results(frame.context, &layout, error);
      }))
    return nullptr;
  for (int i = 0; i < info_.output_count; ++i) {
    Object result(Py_NewRef(outputs[i]));
    if (info_.depends_on_data[i] != 0) {
      const Object form = ShapeAndStrides(layout.outputs[i]);
      result.reset(form ? PyObject_CallObject(outputs[i], form.get())
                        : nullptr);
      DLTensor view;
      if (!result || !View(result.get(), view, frame)) return nullptr;
      const auto copy = [&](FerriteError* error) {
        return ferrite_copy_result(
            frame.context, i, static_cast<char*>(view.data) + view.byte_offset,
            stream, error);
      };
      if (layout.output_bytes[i] > 0 && !Check(copy)) return nullptr;
    }
    if (PyList_Append(results.get(), result.get()) != 0) return nullptr;
  }
  return results;
}

bool Runner::View(PyObject* tensor, DLTensor& view, Frame& frame) const {
  return framework_
             ? framework_->View(tensor, view)
             : frame.borrowed.emplace_back(Export(tensor, view)) != nullptr;
}

bool Runner::Bind(std::span<PyObject* const> arguments, int input_count,
                  int output_count, Frame& frame, FerriteCall& call) const {
  const int expected = info_.size_count + input_count + output_count;
  if (arguments.size() != expected) {
    PyErr_Format(PyExc_TypeError, "expected %d arguments, but got %zu",
                 expected, arguments.size());
    return false;
  }
  if (frame.context == nullptr && !CheckWithoutGil([&](FerriteError* error) {
        return ferrite_context_create(program_, &frame.context, error);
      })) {
    return false;
  }
  frame.sizes.clear();
  for (PyObject* size : arguments.first(info_.size_count)) {
    frame.sizes.push_back(PyLong_AsLongLong(size));
    if (PyErr_Occurred()) return false;
  }
  frame.tensors.clear();
  frame.layouts.resize(info_.input_count + info_.output_count);
  for (PyObject* tensor : arguments.subspan(info_.size_count)) {
    DLTensor& view = frame.tensors.emplace_back();
    const int output = std::ssize(frame.tensors) - 1 - input_count;
    if (output >= 0 && info_.depends_on_data[output] != 0) continue;
    if (!View(tensor, view, frame)) return false;
    MoveLayout(view, frame.layouts[frame.tensors.size() - 1]);
  }
  call.sizes = frame.sizes.data();
  call.size_count = info_.size_count;
  call.inputs = frame.tensors.data();
  call.input_count = input_count;
  call.outputs = call.inputs + call.input_count;
  call.output_count = output_count;
  return true;
}

}  // namespace ferrite::python
