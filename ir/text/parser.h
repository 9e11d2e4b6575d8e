// Reads a graph from its text form, which docs/text-form.md describes.

#ifndef FERRITE_IR_TEXT_PARSER_H_
#define FERRITE_IR_TEXT_PARSER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// The result is verified. An error's message starts with "line:column: ".
absl::StatusOr<Graph> ParseGraph(std::string_view text);

}  // namespace ferrite

#endif  // FERRITE_IR_TEXT_PARSER_H_
