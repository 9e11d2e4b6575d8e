#include "ferrite/runtime/dump/recorder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/verifier.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/cuda/cuda_context.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/dump/folder.h"
#include "ferrite/runtime/jit/download.h"
#include "ferrite/runtime/status.h"

namespace ferrite::jit {
namespace {

// What the contexts of one program share.
class Recorder : public LoadedKernels, public core::Interceptor {
 public:
  Recorder(std::unique_ptr<LoadedKernels> kernels, const Backend& backend,
           Dump blank, std::filesystem::path folder)
      : kernels_(std::move(kernels)),
        backend_(backend),
        blank_(std::move(blank)),
        folder_(std::move(folder)) {}

  bool were_cached() const override { return kernels_->were_cached(); }
  int CountPrebuilt() const override { return kernels_->CountPrebuilt(); }

  absl::StatusOr<std::unique_ptr<core::Context>> NewContext(
      const core::Program& program) const override {
    FERRITE_ASSIGN_OR_RETURN(auto context, kernels_->NewContext(program));
    context->Intercept(*this);
    return context;
  }

  FerriteStatus Execute(core::Context& context, const FerriteCall& call,
                        FerriteError* error) const override {
    return Claim(context.table().sizes())
               ? ToCStatus(RunAndRecord(context, call), error)
               : context.Execute(call, error);
  }

 private:
  // True for the one call that is to be recorded with these sizes.
  bool Claim(std::span<const int64_t> sizes) const {
    const std::scoped_lock lock(mutex_);
    const auto same = [&](const std::vector<int64_t>& other) {
      return std::ranges::equal(sizes, other);
    };
    if (claimed_.size() == kMaxDumpsPerProgram ||
        std::ranges::any_of(claimed_, same)) {
      return false;
    }
    claimed_.emplace_back(sizes.begin(), sizes.end());
    return true;
  }

  absl::Status RunAndRecord(core::Context& context,
                            const FerriteCall& call) const {
    // Earlier work on the stream may still be writing the inputs.
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return context.Synchronize(call.stream, error);
    }));
    FERRITE_ASSIGN_OR_RETURN(Dump dump, Capture(context));
    // Written before the call too, so that one which crashes leaves a dump.
    FERRITE_ASSIGN_OR_RETURN(const std::string path,
                             AddToFolder(dump, folder_));
    // This call is awaited, so a fault needs no assertion to be seen.
    FerriteCall awaited = call;
    awaited.assert_on_fault = 0;
    absl::Status status = CallCore([&](FerriteError* error) {
      FERRITE_TRY(context.Execute(awaited, error));
      return context.Synchronize(call.stream, error);
    });
    if (absl::IsOutOfRange(status)) {
      dump.fault = status.message();
    } else {
      FERRITE_RETURN_IF_ERROR(status);
      FERRITE_ASSIGN_OR_RETURN(
          dump.outputs,
          Read(context, dump.graph.outputs, context.program().outputs,
               context.parameter_addresses().last(
                   context.program().outputs.size())));
    }
    status.Update(CompleteInFolder(dump, path));
    return status;
  }

  // All of a dump but its outcome.
  absl::StatusOr<Dump> Capture(const core::Context& context) const {
    Dump dump = blank_;
    // Its constants may lie in a file that has changed since.
    FERRITE_RETURN_IF_ERROR(Verify(dump.graph));
    for (size_t i = 0; i < context.program().size_names.size(); ++i) {
      dump.sizes[dump.graph.sizes[i]] = context.table()[i];
    }
    dump.misaligned =
        std::ranges::any_of(context.parameter_addresses(), [](void* at) {
          return reinterpret_cast<uintptr_t>(at) % cuda::kFastAlignment != 0;
        });
    FERRITE_ASSIGN_OR_RETURN(
        dump.inputs, Read(context, dump.graph.inputs, context.program().inputs,
                          context.parameter_addresses()));
    return dump;
  }

  // `declared` is the inputs or the outputs of the graph.
  template <typename Declared>
  absl::StatusOr<std::vector<Tensor>> Read(
      const core::Context& context, const std::vector<Declared>& declared,
      std::span<const core::Parameter> parameters,
      std::span<void* const> addresses) const {
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const core::Parameter& parameter = parameters[i];
      FERRITE_ASSIGN_OR_RETURN(
          Tensor tensor,
          DownloadTensor(
              backend_, addresses[i],
              blank_.graph.type(declared[i].value).dtype,
              context.table().List(parameter.shape, parameter.rank),
              context.table().List(parameter.strides, parameter.rank)));
      tensors.push_back(std::move(tensor));
    }
    return tensors;
  }

  std::unique_ptr<LoadedKernels> kernels_;
  const Backend& backend_;
  Dump blank_;  // the graph and its options, without a call
  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  mutable std::vector<std::vector<int64_t>> claimed_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedKernels>> RecordCalls(
    std::unique_ptr<LoadedKernels> kernels, const Backend& backend,
    const Graph& graph, const CompileOptions& options,
    const std::string& folder) {
  std::error_code error;
  // Absolute, since the process may change its directory before it calls.
  std::filesystem::path path = std::filesystem::absolute(folder, error);
  if (!error) std::filesystem::create_directories(path, error);
  if (error) {
    return absl::InvalidArgumentError(absl::StrCat(
        folder, ": cannot make the directory for dumps: ", error.message()));
  }
  return std::make_unique<Recorder>(std::move(kernels), backend,
                                    Dump{.graph = graph, .options = options},
                                    std::move(path));
}

}  // namespace ferrite::jit
