// What a Library needs from a device.

#ifndef FERRITE_RUNTIME_AOT_LOADED_PROGRAM_H_
#define FERRITE_RUNTIME_AOT_LOADED_PROGRAM_H_

#include <memory>
#include <span>
#include <string_view>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/failure.h"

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
  virtual DLDevice device() const = 0;

 protected:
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

  FerriteStatus status_ = FERRITE_OK;
  FerriteError error_;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_LOADED_PROGRAM_H_
