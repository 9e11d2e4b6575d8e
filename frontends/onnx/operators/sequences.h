// What loops need of sequences.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_SEQUENCES_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_SEQUENCES_H_

#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {

// `sequence`, and then the slices of `stack`.
Sequence Followed(const Sequence& sequence, Var stack);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_SEQUENCES_H_
