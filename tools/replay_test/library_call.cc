#include "ferrite/tools/replay_test/library_call.h"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/aot/owned_call.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/runtime/status.h"

namespace ferrite::replay_test {
namespace {

absl::Status Check(aot::Status status) {
  return {static_cast<absl::StatusCode>(status.code), status.message};
}

absl::StatusOr<Tensor> ReadOutput(const aot::OwnedCall& call,
                                  const DLTensor& output, DType dtype) {
  const StridedLayout layout = {
      .shape = {output.shape, output.shape + output.ndim},
      .strides = {output.strides, output.strides + output.ndim}};
  // An output has no gaps, so a tensor of its shape holds just its memory.
  FERRITE_ASSIGN_OR_RETURN(Tensor memory, Tensor::Zeros(dtype, layout.shape));
  FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
    return call.Download(output, memory.mutable_bytes(), error);
  }));
  return ReadStrided(memory, layout);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> CallLibrary(aot::Library& library,
                                                DLDeviceType device,
                                                const Dump& dump) {
  FERRITE_RETURN_IF_ERROR(Check(library.status()));
  const Graph& graph = dump.graph;
  std::deque<Tensor> memory;
  std::vector<aot::OwnedCall::Input> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Tensor& input = dump.inputs[i];
    FERRITE_ASSIGN_OR_RETURN(
        Extents strides, EvaluateSizes(graph.inputs[i].strides, dump.sizes));
    FERRITE_ASSIGN_OR_RETURN(Tensor laid_out, LayOut(input, strides));
    inputs.push_back({jit::ToDLPack(input.dtype()), input.shape(),
                      std::move(strides),
                      memory.emplace_back(std::move(laid_out)).bytes()});
  }
  std::vector<int64_t> sizes;
  for (const std::string& name : graph.sizes) {
    sizes.push_back(dump.sizes.at(name));
  }

  aot::OwnedCall call(device, dump.misaligned ? 1 : 0);
  FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
    return call.Prepare(library, inputs, sizes, graph.outputs.size(), error);
  }));
  FERRITE_RETURN_IF_ERROR(Check(library.Run(call.get())));
  FERRITE_RETURN_IF_ERROR(Check(library.Synchronize()));

  FerriteLayout results;
  FERRITE_RETURN_IF_ERROR(Check(library.GetResults(&results)));
  std::vector<Tensor> outputs;
  for (const GraphOutput& output : graph.outputs) {
    FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                             ReadOutput(call, results.outputs[outputs.size()],
                                        graph.type(output.value).dtype));
    outputs.push_back(std::move(tensor));
  }
  return outputs;
}

}  // namespace ferrite::replay_test
