// Checks the tensors of a call against what the program declares.

#ifndef FERRITE_RUNTIME_CORE_ARGUMENTS_H_
#define FERRITE_RUNTIME_CORE_ARGUMENTS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/core/size_table.h"

namespace ferrite::core {

// The inputs of a call, or its outputs. Each check assumes that those above it
// have passed, and its error names the tensor and the cause. What stands for an
// output that the context holds is not looked at.
class Arguments {
 public:
  static Arguments Inputs(const Program& program, const FerriteCall& call) {
    return {"input", program.inputs, call.inputs, call.input_count,
            /*needs_alignment=*/program.device.device_type != kDLCPU};
  }
  static Arguments Outputs(const Program& program, const FerriteCall& call) {
    return {"output", program.outputs, call.outputs, call.output_count,
            /*needs_alignment=*/true};
  }

  // Their number, and each one's element type and rank.
  FerriteStatus CheckTypes(FerriteError* error) const;
  FerriteStatus CheckShapes(const SizeTable& table, FerriteError* error) const;
  FerriteStatus CheckStrides(const SizeTable& table, FerriteError* error) const;
  // That each is on `device`, and has a usable address unless it is empty.
  FerriteStatus CheckMemory(const SizeTable& table, DLDevice device,
                            FerriteError* error) const;

  // Precondition: CheckTypes has passed.
  std::span<const DLTensor> tensors() const {
    return {tensors_, parameters_.size()};
  }

 private:
  Arguments(std::string_view role, std::span<const Parameter> parameters,
            const DLTensor* tensors, int32_t count, bool needs_alignment)
      : role_(role),
        parameters_(parameters),
        tensors_(tensors),
        count_(tensors == nullptr ? 0 : count),
        needs_alignment_(needs_alignment) {}

  Failure Reject(int position, FerriteError* error) const;

  std::string_view role_;
  std::span<const Parameter> parameters_;
  const DLTensor* tensors_;
  int32_t count_;
  bool needs_alignment_;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_ARGUMENTS_H_
