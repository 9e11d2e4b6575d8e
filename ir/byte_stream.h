// Bytes that pass a piece at a time, because all of them would be too many.

#ifndef FERRITE_IR_BYTE_STREAM_H_
#define FERRITE_IR_BYTE_STREAM_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace ferrite {

using ByteSink = absl::FunctionRef<void(std::string_view piece)>;

// Gives the sink each piece in turn.
using ByteSource = absl::FunctionRef<void(ByteSink)>;

inline std::string Collect(ByteSource source) {
  std::string whole;
  source([&](std::string_view piece) { whole += piece; });
  return whole;
}

}  // namespace ferrite

#endif  // FERRITE_IR_BYTE_STREAM_H_
