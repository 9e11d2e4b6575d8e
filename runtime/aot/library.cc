#include "ferrite/runtime/aot/library.h"

#include <utility>

#include "ferrite/runtime/aot/loaded_program.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/program.h"

namespace ferrite::aot {

Library::Library(std::shared_ptr<const LoadedProgram> loaded)
    : loaded_(std::move(loaded)) {
  load_status_ = loaded_->NewContext(&context_, &error_);
  const core::Program& program = loaded_->program();
  device_ = program.device;
  tensors_.resize(program.inputs.size() + program.outputs.size());
}

Library::Library(const Library& other) : Library(other.loaded_) {}

Library::~Library() = default;

Status Library::Report(FerriteStatus code) const {
  return {code, code == FERRITE_OK ? "" : error_.message};
}

Status Library::status() const { return Report(load_status_); }

std::string_view Library::variant() const {
  return status().ok() ? loaded_->variant() : "";
}

Status Library::Resolve(const FerriteCall& call, FerriteLayout* layout) {
  if (!status().ok()) return status();
  return Report(context_->Resolve(call, layout, &error_));
}

Status Library::Run(const FerriteCall& call) {
  if (!status().ok()) return status();
  return Report(context_->Run(call, &error_));
}

Status Library::GetResults(FerriteLayout* layout) {
  if (!status().ok()) return status();
  return Report(context_->Results(layout, &error_));
}

Status Library::Synchronize(void* stream) {
  if (!status().ok()) return status();
  return Report(context_->Synchronize(stream, &error_));
}

}  // namespace ferrite::aot
