// Reads nests from the text that ToString gives, so that a test can be text in
// and text out:
//
//   b0: input f32[n, 64]
//   b1: output f32[n]
//   loops [n] reducing [64]
//     v0 = f32 load b0[64*i0 + i1]
//     v1 = f32 reduce_sum v0
//     v2 = f32 result 0 of v1
//     f32 store b1[i0], v2
//
// Nothing is simplified or checked beyond the syntax; see verifier.h.

#ifndef FERRITE_SCHEDULER_NEST_PARSER_H_
#define FERRITE_SCHEDULER_NEST_PARSER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// The result has no graph, and its constants are zeros. An error gives its line
// and column.
absl::StatusOr<NestProgram> ParseNests(std::string_view text);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_PARSER_H_
