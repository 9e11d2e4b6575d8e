// The part of a call that is the same on every device: checking its arguments,
// finding the address of each buffer, and following its control flow.

#ifndef FERRITE_RUNTIME_CORE_CONTEXT_H_
#define FERRITE_RUNTIME_CORE_CONTEXT_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/core/size_table.h"

namespace ferrite::core {

class Context;

// Stands between the two halves of Context::Run.
class Interceptor {
 public:
  virtual ~Interceptor() = default;
  virtual FerriteStatus Execute(Context& context, const FerriteCall& call,
                                FerriteError* error) const = 0;
};

// Holds all that calls change. Resolve, Run, Results, CopyResult and
// Synchronize are as described in ../c_api.h.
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
    return interceptor_ ? interceptor_->Execute(*this, call, error)
                        : Execute(call, error);
  }
  FerriteStatus Results(FerriteLayout* layout, FerriteError* error);
  FerriteStatus CopyResult(int32_t output, void* to, void* stream,
                           FerriteError* error);
  virtual FerriteStatus Synchronize(void* stream, FerriteError* error) = 0;

  // The two halves of Run. Execute needs a successful Bind of the same call,
  // which also copies state to the outputs that do not lie where it does.
  FerriteStatus Bind(const FerriteCall& call, FerriteError* error);
  FerriteStatus Execute(const FerriteCall& call, FerriteError* error);

  // Execute for one launch, after which `position` is that of the next.
  FerriteStatus Step(const FerriteCall& call, int32_t& position,
                     FerriteError* error);

  // `interceptor` must outlive the context.
  void Intercept(const Interceptor& interceptor) {
    interceptor_ = &interceptor;
  }

  const Program& program() const { return program_; }

  // These describe the call that was last bound, as far as it has run.
  const SizeTable& table() const { return table_; }
  std::span<void* const> addresses() const { return addresses_; }
  std::span<void* const> parameter_addresses() const {
    return {addresses_.data(),
            program_.inputs.size() + program_.outputs.size()};
  }

 protected:
  // `program` must outlive the context.
  explicit Context(const Program& program);

  static FerriteStatus CheckInterrupt(const FerriteCall& call,
                                      FerriteError* error);

  // None of `launches` is a step of control.
  virtual FerriteStatus RunLaunches(const FerriteCall& call,
                                    std::span<const Launch> launches,
                                    FerriteError* error) = 0;

  // Comes before a call whose program has steps of control.
  virtual FerriteStatus BeginControl(const FerriteCall&, FerriteError*) {
    return FERRITE_OK;
  }

  // Memory on the device, at a multiple of FERRITE_WORKSPACE_ALIGNMENT.
  virtual FerriteStatus Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                                 FerriteError* error) = 0;

  // Copies to the host what the launches so far have written.
  virtual FerriteStatus Download(void* to, void* from, int64_t bytes,
                                 const FerriteCall& call,
                                 FerriteError* error) = 0;

  // Finds at least `bytes` of the context's own memory for the temporaries of
  // `call`, at a multiple of FERRITE_WORKSPACE_ALIGNMENT.
  virtual FerriteStatus OwnWorkspace(const FerriteCall& call, int64_t bytes,
                                     void** workspace, FerriteError* error) = 0;

  // Copies within the device, ahead of what `call` launches later.
  virtual FerriteStatus Copy(void* to, void* from, int64_t bytes,
                             const FerriteCall& call, FerriteError* error) = 0;

  std::span<const char* const> checks() const { return program_.checks; }

  // The addresses of a launch's buffers. They hold until the next Gather.
  std::span<void*> Gather(const Launch& launch);

  // Makes the call that `launch` stands for.
  FerriteStatus CallFunction(const Launch& launch, const FerriteCall& call,
                             FerriteError* error);

 private:
  // The addresses [begin, end) of an input or output, or of the workspace.
  struct Extent {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    const char* role = "";
    const char* name = nullptr;
  };

  // Memory that grows; see Buffer::region in scheduler/plan/plan.h.
  struct Region {
    std::shared_ptr<void> memory;
    int64_t bytes = 0;
    std::vector<int32_t> buffers;  // that lie there
  };

  // In control.cc.
  FerriteStatus Follow(const Launch& launch, const FerriteCall& call,
                       int32_t& position, FerriteError* error);
  FerriteStatus Grow(Region& region, int64_t bytes, const FerriteCall& call,
                     FerriteError* error);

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
  const Interceptor* interceptor_ = nullptr;
  bool has_results_ = false;
  std::vector<Region> regions_;
  std::vector<void*> addresses_;                   // of every buffer
  std::vector<const FerriteFunction*> functions_;  // for each of Program::calls

  std::vector<int32_t> heirs_;  // for each input, its output or -1
  // Room that calls reuse, so that they need not allocate.
  std::vector<DLTensor> outputs_;
  std::vector<int64_t> output_bytes_;
  std::vector<Extent> written_;
  std::vector<int64_t> assigned_;
  std::vector<void*> gathered_;
  std::vector<DLTensor> passed_;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_CONTEXT_H_
