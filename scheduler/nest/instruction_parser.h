// Reads the instructions of one nest; see parser.h.

#ifndef FERRITE_SCHEDULER_NEST_INSTRUCTION_PARSER_H_
#define FERRITE_SCHEDULER_NEST_INSTRUCTION_PARSER_H_

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/text/expression_parser.h"
#include "ferrite/ir/text/lexer.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

// Reads sizes and indices, in which i0, i1, ... are the loops' variables and
// any other name is a symbol.
class IndexParser {
 public:
  explicit IndexParser(text::Lexer& lexer);

  absl::StatusOr<Expr> ParseIndex();
  absl::StatusOr<std::vector<Expr>> ParseList();
  absl::StatusOr<TensorType> ParseType() { return parser_.ParseType(); }

 private:
  Builder builder_{"sizes"};
  text::ExpressionParser parser_;
};

absl::Status ExpectWords(text::Lexer& lexer,
                         std::initializer_list<std::string_view> words);

// The n of a name that is `prefix` and then n, such as "b12".
std::optional<int> NumberIn(std::string_view name, char prefix);

// Reads up to the first token that starts no instruction. A value may have any
// number in its name.
absl::StatusOr<std::vector<Instruction>> ParseBody(text::Lexer& lexer,
                                                   IndexParser& indices);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_INSTRUCTION_PARSER_H_
