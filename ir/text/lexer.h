// The words of the text form, and a cursor that hands them to the parser.

#ifndef FERRITE_IR_TEXT_LEXER_H_
#define FERRITE_IR_TEXT_LEXER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite::text {

struct Token {
  enum class Kind : uint8_t {
    kName,     // bare or quoted
    kKeyword,  // a reserved word; the element types are among them
    kNumber,
    kPunctuation,
    kEnd,
  };

  bool is_name() const { return kind == Kind::kName; }

  // The name that a kName stands for, without quotes or escapes.
  std::string Name() const;

  // For messages: "'+'" or "the end of the text".
  std::string Describe() const;

  Kind kind = Kind::kEnd;
  std::string_view text;  // as written; points into the source
};

// How to write `name` so that it reads back: bare if it can be, or else quoted.
std::string SpellName(std::string_view name);
std::string Quote(std::string_view text);

class Lexer {
 public:
  // `source` is UTF-8, and must outlive the lexer and its tokens.
  static absl::StatusOr<Lexer> Create(std::string_view source);

  // Both give kEnd for ever once the text is used up.
  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();

  // Takes the next token if it is written `text`.
  bool Accept(std::string_view text);
  absl::Status Expect(std::string_view text);

  // Takes a name. `role`, such as "an input's name", is for the message.
  absl::StatusOr<Token> ExpectName(std::string_view role);

  // Reads `open item, item, ... close`. A last comma is allowed.
  absl::Status Sequence(std::string_view open, std::string_view close,
                        absl::FunctionRef<absl::Status()> item);

  // "line:column: message". Columns count characters, from 1.
  absl::Status Error(const Token& where, std::string_view message) const;

  // Says that `what` should have come next, and what came instead.
  absl::Status Expected(std::string_view what) const;

 private:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::string_view source_;
  std::vector<Token> tokens_;  // ends with kEnd
  size_t next_ = 0;
};

}  // namespace ferrite::text

#endif  // FERRITE_IR_TEXT_LEXER_H_
