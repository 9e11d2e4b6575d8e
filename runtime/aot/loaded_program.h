// What a Library needs from a device.

#ifndef FERRITE_RUNTIME_AOT_LOADED_PROGRAM_H_
#define FERRITE_RUNTIME_AOT_LOADED_PROGRAM_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ferrite/runtime/aot/weights.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"

namespace ferrite::aot {

// One variant of a program, or the reason why none could be loaded. It never
// changes once it is made, so threads can share it.
class LoadedProgram {
 public:
  virtual ~LoadedProgram() = default;

  // Fails if loading did. This must outlive the context.
  FerriteStatus NewContext(std::unique_ptr<core::Context>* context,
                           FerriteError* error) const {
    if (status_ == FERRITE_OK) return MakeContext(context, error);
    return core::Failure(status_, error) << error_.message;
  }

  // Precondition: loading succeeded.
  virtual std::string_view variant() const = 0;
  const core::Program& program() const { return program_; }

  // Where the device has the initial value of an input, or null for zeros.
  const void* InitialValue(int input) const {
    const int64_t position = initial_values_[input];
    return position < 0 ? nullptr : constants_ + position;
  }

  // The memory must not outlive this.
  virtual FerriteStatus Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                                 FerriteError* error) const = 0;

  // Copies within the device, or writes zeros if `from` is null.
  virtual FerriteStatus Fill(void* to, const void* from, int64_t bytes,
                             void* stream, FerriteError* error) const = 0;

  // Waits for what Fill has put on the default stream.
  virtual FerriteStatus Await(FerriteError*) const { return FERRITE_OK; }

 protected:
  // Takes `program`, whose `weights` the device has at `constants`.
  void Relocate(const core::Program& program, const Weights& weights,
                const void* constants, int device_index) {
    constants_ = static_cast<unsigned char*>(const_cast<void*>(constants));
    initial_values_ = weights.initial_values;
    for (core::InternalBuffer buffer : program.internal_buffers) {
      if (buffer.position >= 0) buffer.constant = constants_ + buffer.position;
      buffers_.push_back(buffer);
    }
    program_ = program;
    program_.internal_buffers = buffers_;
    program_.device.device_id = device_index;
  }

  // Calls `load(error)`, and keeps its outcome.
  template <typename Function>
  void Attempt(Function load) {
    status_ = load(&error_);
  }

  // Finds the variant called `name`, or if that is empty the first that is
  // `usable`.
  template <typename Variant, typename Predicate>
  static FerriteStatus Choose(std::span<const Variant* const> variants,
                              std::string_view name, Predicate usable,
                              const Variant** chosen, FerriteError* error) {
    for (const Variant* variant : variants) {
      if ((name.empty() || name == variant->name) && usable(*variant)) {
        *chosen = variant;
        return FERRITE_OK;
      }
    }
    core::Failure failure(FERRITE_UNAVAILABLE, error);
    failure << "the library has no variant ";
    if (!name.empty()) failure << "\"" << name << "\" ";
    failure << "that this machine runs; it has";
    for (const Variant* variant : variants) failure << " " << variant->name;
    return failure;
  }

 private:
  virtual FerriteStatus MakeContext(std::unique_ptr<core::Context>* context,
                                    FerriteError* error) const = 0;

  core::Program program_;
  std::vector<core::InternalBuffer> buffers_;
  unsigned char* constants_ = nullptr;
  std::span<const int64_t> initial_values_;
  FerriteStatus status_ = FERRITE_OK;
  FerriteError error_;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_LOADED_PROGRAM_H_
