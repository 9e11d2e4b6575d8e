// The part of a call that is the same on every device: checking its arguments,
// and finding the address of each buffer.

#ifndef FERRITE_RUNTIME_CORE_CONTEXT_H_
#define FERRITE_RUNTIME_CORE_CONTEXT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/core/size_table.h"

namespace ferrite::core {

// Holds all that calls change. Resolve, Run and Synchronize are as described in
// ../c_api.h.
class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  FerriteStatus Resolve(const FerriteCall& call, FerriteLayout* layout,
                        FerriteError* error);

  FerriteStatus ResolveSizes(const int64_t* sizes, FerriteLayout* layout,
                             FerriteError* error);
  FerriteStatus Run(const FerriteCall& call, FerriteError* error) {
    FERRITE_TRY(Bind(call, error));
    return Execute(call, program_.launches, error);
  }

  virtual FerriteStatus Synchronize(void* stream, FerriteError* error) = 0;

  // The two halves of Run, for callers that want to stop between launches.
  // Execute needs a successful Bind of the same call, which also copies state
  // to the outputs that do not lie where it does.
  FerriteStatus Bind(const FerriteCall& call, FerriteError* error);
  virtual FerriteStatus Execute(const FerriteCall& call,
                                std::span<const Launch> launches,
                                FerriteError* error) = 0;

 protected:
  // `program` must outlive the context.
  explicit Context(const Program& program);

  // Finds at least `bytes` of the context's own memory for the temporaries of
  // `call`, at a multiple of FERRITE_WORKSPACE_ALIGNMENT.
  virtual FerriteStatus OwnWorkspace(const FerriteCall& call, int64_t bytes,
                                     void** workspace, FerriteError* error) = 0;

  // Copies within the device, ahead of what `call` launches later.
  virtual FerriteStatus Copy(void* to, void* from, int64_t bytes,
                             const FerriteCall& call, FerriteError* error) = 0;

  std::span<const char* const> checks() const { return program_.checks; }

  // These describe the call that was last bound.
  const SizeTable& table() const { return table_; }
  std::span<void* const> addresses() const { return addresses_; }
  std::span<void* const> parameter_addresses() const {
    return {addresses_.data(),
            program_.inputs.size() + program_.outputs.size()};
  }
  // The addresses of a launch's buffers. They hold until the next Gather.
  std::span<void*> Gather(const Launch& launch);

  // Makes the call that `launch` stands for.
  FerriteStatus CallFunction(const Launch& launch, const FerriteCall& call,
                             FerriteError* error);

 private:
  // The addresses [begin, end) of an input or output, or of the workspace.
  struct Region {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    const char* role = "";
    const char* name = nullptr;
  };

  // Complete but for `data`.
  DLTensor Describe(const Parameter& parameter) const;

  FerriteLayout Layout();
  FerriteStatus BindSizes(const FerriteCall& call, FerriteError* error);
  FerriteStatus BindWorkspace(const FerriteCall& call, FerriteError* error);
  FerriteStatus BindFunctions(const FerriteCall& call, FerriteError* error);
  FerriteStatus CheckOverlap(const FerriteCall& call, FerriteError* error);
  FerriteStatus CopyState(const FerriteCall& call, FerriteError* error);

  const Program& program_;
  SizeTable table_;
  std::vector<void*> addresses_;                   // of every buffer
  std::vector<const FerriteFunction*> functions_;  // for each of Program::calls

  std::vector<int32_t> heirs_;  // for each input, its output or -1
  // Room that calls reuse, so that they need not allocate.
  std::vector<DLTensor> outputs_;
  std::vector<int64_t> output_bytes_;
  std::vector<Region> written_;
  std::vector<void*> gathered_;
  std::vector<DLTensor> passed_;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_CONTEXT_H_
