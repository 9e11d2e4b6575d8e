// What the classes that `ferrite compile` generates have in common.
//
//   RmsNorm norm;
//   Status status = norm.Run({.x = {x, {rows, 4096}}, .w = {w, {4096}}},
//                            {.y = {y, {rows, 4096}}});
//   if (!status.ok()) std::puts(status.message);

#ifndef FERRITE_RUNTIME_AOT_LIBRARY_H_
#define FERRITE_RUNTIME_AOT_LIBRARY_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ferrite/runtime/aot/view.h"
#include "ferrite/runtime/core/abi.h"

namespace ferrite::core {
class Context;
}  // namespace ferrite::core

namespace ferrite::aot {

struct [[nodiscard]] Status {
  bool ok() const { return code == FERRITE_OK; }

  FerriteStatus code = FERRITE_OK;
  // Names the cause. It holds until the library is next called or destroyed.
  const char* message = "";
};

struct LoadOptions {
  // Which kernels to use, as Library::variant names them. If empty, the best
  // that this machine runs.
  std::string_view variant = {};
  int device_index = 0;  // which GPU
  // For a library whose weights lie in a file. If empty, NAME.firw beside
  // the executable, or else where the build left it.
  std::string_view weights_path = {};
};

// What a caller may lend to a call. The fields are those of FerriteCall, except
// that a library reads no environment variable.
struct Resources {
  int32_t threads = 0;
  const FerriteThreadPool* pool = nullptr;
  void* stream = nullptr;
  void* workspace = nullptr;
  int64_t workspace_bytes = 0;
  std::span<const FerriteFunction> functions = {};
  const FerriteInterrupt* interrupt = nullptr;
};

class LoadedProgram;

// The tensors that a graph's outputs overwrite, such as a model's cache, in the
// device's memory. Libraries whose state has the same names and types can take
// turns with one. It serves one call at a time.
class State {
 public:
  // Whether it could be allocated. If not, every use fails in the same way.
  Status status() const { return {code_, message_.c_str()}; }

  // Returns each tensor to its initial value, as it was when it was made. On a
  // GPU that is put on the stream.
  Status Reset(void* stream = nullptr);

  // The tensor of the input `name`, or null.
  const DLTensor* Find(std::string_view name) const;

 private:
  friend class Library;

  struct Part {
    int input;
    int64_t bytes;
    std::vector<int64_t> layout;  // the shape, and then the strides
    std::shared_ptr<void> memory;
    DLTensor tensor;
  };

  State(std::shared_ptr<const LoadedProgram> loaded, Status loading,
        std::span<const int64_t> sizes);

  FerriteStatus Allocate(std::span<const int64_t> sizes, FerriteError* error);

  std::shared_ptr<const LoadedProgram> loaded_;
  std::vector<std::unique_ptr<Part>> parts_;  // in the order of the outputs
  FerriteStatus code_ = FERRITE_OK;
  std::string message_;
};

// A loaded program, and what its calls change. An object serves one thread at
// a time, so give each thread a copy: copies share the kernels and constants,
// and nothing that changes. An object may be copied while it runs.
class Library {
 public:
  Library(const Library& other);
  Library& operator=(const Library&) = delete;
  ~Library();

  // Whether loading succeeded. If not, every call fails in the same way.
  Status status() const;

  // "avx512", "avx2" or "baseline"; or "sm_90" and the like, or "ptx". Empty if
  // loading failed.
  std::string_view variant() const;

  // As ferrite_resolve, ferrite_run and ferrite_results in ../c_api.h, for
  // DLPack tensors.
  Status Resolve(const FerriteCall& call, FerriteLayout* layout);
  Status Run(const FerriteCall& call);
  Status GetResults(FerriteLayout* layout);

  // Waits for a CUDA stream, and reports a bad index or divisor that a kernel
  // met. On a CPU there is nothing to wait for.
  Status Synchronize(void* stream = nullptr);

 protected:
  // The rest is for generated code.
  explicit Library(std::shared_ptr<const LoadedProgram> loaded);

  // Takes a value for each of the graph's sizes.
  State MakeState(std::span<const int64_t> sizes) const;

  // Adds `state` to `call`, which has all other tensors, or all other inputs.
  // The call then holds until the next.
  Status AddState(const State& state, FerriteCall* call);

  // The result points into `view`.
  template <typename T, size_t kRank>
  DLTensor Describe(const View<T, kRank>& view, DLDataType dtype) const {
    return {.data = const_cast<std::remove_const_t<T>*>(view.data),
            .device = device_,
            .ndim = kRank,
            .dtype = dtype,
            .shape = const_cast<int64_t*>(view.shape.data()),
            .strides = view.strides ? const_cast<int64_t*>(view.strides->data())
                                    : nullptr,
            .byte_offset = 0};
  }

  template <typename T, size_t kRank>
  static void CopyLayout(const DLTensor& tensor, View<T, kRank>& view) {
    std::copy_n(tensor.shape, kRank, view.shape.begin());
    std::copy_n(tensor.strides, kRank, view.strides.emplace().begin());
  }

  template <typename T, size_t kRank>
  static void CopyView(const DLTensor& tensor, View<const T, kRank>& view) {
    CopyLayout(tensor, view);
    view.data = static_cast<const T*>(tensor.data);
  }

  static FerriteCall MakeCall(std::span<const DLTensor> inputs,
                              std::span<const int64_t> sizes,
                              std::span<const DLTensor> outputs = {},
                              const Resources& resources = {}) {
    return {.struct_size = sizeof(FerriteCall),
            .inputs = inputs.data(),
            .outputs = outputs.data(),
            .sizes = sizes.data(),
            .input_count = static_cast<int32_t>(inputs.size()),
            .output_count = static_cast<int32_t>(outputs.size()),
            .size_count = static_cast<int32_t>(sizes.size()),
            .threads = resources.threads,
            .pool = resources.pool,
            .stream = resources.stream,
            .workspace = resources.workspace,
            .workspace_bytes = resources.workspace_bytes,
            .functions = resources.functions.data(),
            .function_count = static_cast<int32_t>(resources.functions.size()),
            .interrupt = resources.interrupt};
  }

 private:
  Status Report(FerriteStatus code) const;

  std::shared_ptr<const LoadedProgram> loaded_;
  std::unique_ptr<core::Context> context_;  // destroyed before what it runs
  std::vector<DLTensor> tensors_;           // for AddState
  DLDevice device_ = {kDLCPU, 0};
  FerriteStatus load_status_;
  FerriteError error_;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_LIBRARY_H_
