#include "ferrite/ir/text/lexer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::text {
namespace {

using Kind = Token::Kind;

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"graph", "require", "return", "true", "false", "inf", "nan", "_"});

// Longer marks come before their prefixes.
constexpr auto kPunctuation = std::to_array<std::string_view>(
    {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "(", ")",
     "[",  "]",  "{",  "}",  ",",  ":",  "=",  "+",  "-", "*",
     "/",  "%",  "&",  "|",  "^",  "~",  "<",  ">",  "@"});

struct Character {
  uint32_t code = 0;
  size_t bytes = 0;  // 0 at the end of the text, or if it is not UTF-8
};

bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

Character FirstCharacter(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  uint32_t code = lead & (0x7F >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!IsContinuationByte(byte)) return {};
    code = (code << 6) | (byte & 0x3F);
  }
  return {code, bytes};
}

// Includes the no-break and zero-width spaces that pasted text brings along.
bool IsSpace(uint32_t code) {
  if (code < 0x80) return absl::ascii_isspace(code);
  return code == 0xA0 || (code >= 0x2000 && code <= 0x200B) || code == 0x202F ||
         code == 0x3000 || code == 0xFEFF;
}

// Beyond ASCII, all but the blocks of punctuation and signs: a typographic
// minus or quotation mark must not silently become part of a name.
bool IsNameCharacter(uint32_t code) {
  if (code < 0x80) return absl::ascii_isalnum(code) || code == '_';
  const bool is_sign = code < 0xC0 || code == 0xD7 || code == 0xF7 ||
                       (code >= 0x2000 && code < 0x2070) ||
                       (code >= 0x2190 && code < 0x2C00);
  return !is_sign && !IsSpace(code);
}

bool IsKeyword(std::string_view word) {
  return std::ranges::count(kKeywords, word) > 0 ||
         DTypeFromName(word).has_value();
}

// Each of these gives the length in bytes of what starts `text`.

size_t RunLength(std::string_view text, bool (*belongs)(uint32_t)) {
  size_t length = 0;
  while (true) {
    const Character next = FirstCharacter(text.substr(length));
    if (next.bytes == 0 || !belongs(next.code)) return length;
    length += next.bytes;
  }
}

size_t SpaceAndCommentsLength(std::string_view text) {
  size_t length = RunLength(text, IsSpace);
  while (text.substr(length).starts_with('#')) {
    length = std::min(text.find_first_of("\r\n", length), text.size());
    length += RunLength(text.substr(length), IsSpace);
  }
  return length;
}

// Takes in any letters too, so that "12px" is reported whole.
size_t NumberLength(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char next = text[length];
    const bool is_exponent_sign = (next == '+' || next == '-') && !is_hex &&
                                  absl::ascii_tolower(text[length - 1]) == 'e';
    if (!absl::ascii_isalnum(next) && next != '.' && next != '_' &&
        !is_exponent_sign) {
      break;
    }
  }
  return length;
}

bool StartsNumber(std::string_view text) {
  absl::ConsumePrefix(&text, ".");
  return !text.empty() && absl::ascii_isdigit(text[0]);
}

absl::StatusOr<Token> ScanQuoted(std::string_view text) {
  size_t close = 1;
  while (close < text.size() && text[close] != '"' && text[close] != '\n') {
    close += text[close] == '\\' ? 2 : 1;
  }
  if (close >= text.size() || text[close] != '"') {
    return absl::InvalidArgumentError("this quotation is not closed");
  }
  std::string name;
  std::string problem;
  if (!absl::CUnescape(text.substr(1, close - 1), &name, &problem)) {
    return absl::InvalidArgumentError(problem);
  }
  return Token{Kind::kName, text.substr(0, close + 1)};
}

// The token that starts `text`, which is not empty.
absl::StatusOr<Token> Scan(std::string_view text) {
  if (text[0] == '"') return ScanQuoted(text);
  if (StartsNumber(text)) {
    return Token{Kind::kNumber, text.substr(0, NumberLength(text))};
  }
  const std::string_view word =
      text.substr(0, RunLength(text, IsNameCharacter));
  if (!word.empty()) {
    return Token{IsKeyword(word) ? Kind::kKeyword : Kind::kName, word};
  }
  for (const std::string_view mark : kPunctuation) {
    if (text.starts_with(mark)) {
      return Token{Kind::kPunctuation, text.substr(0, mark.size())};
    }
  }
  const Character next = FirstCharacter(text);
  if (next.bytes == 0 || next.code == 0) {
    return absl::InvalidArgumentError("the text is not encoded as UTF-8");
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "unexpected character '%s' (U+%04X)",
      absl::Utf8SafeCEscape(text.substr(0, next.bytes)), next.code));
}

}  // namespace

std::string Token::Name() const {
  if (!text.starts_with('"')) return std::string(text);
  std::string name;
  absl::CUnescape(text.substr(1, text.size() - 2), &name);
  return name;
}

std::string Token::Describe() const {
  if (kind == Kind::kEnd) return "the end of the text";
  return absl::StrCat("'", text, "'");
}

std::string SpellName(std::string_view name) {
  const bool is_bare = !name.empty() && !StartsNumber(name) &&
                       !IsKeyword(name) &&
                       RunLength(name, IsNameCharacter) == name.size();
  return is_bare ? std::string(name) : Quote(name);
}

std::string Quote(std::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text), "\"");
}

absl::StatusOr<Lexer> Lexer::Create(std::string_view source) {
  absl::ConsumePrefix(&source, "\xEF\xBB\xBF");
  Lexer lexer(source);
  while (true) {
    source.remove_prefix(SpaceAndCommentsLength(source));
    if (source.empty()) break;
    const absl::StatusOr<Token> token = Scan(source);
    if (!token.ok()) {
      return lexer.Error({.text = source}, token.status().message());
    }
    lexer.tokens_.push_back(*token);
    source.remove_prefix(token->text.size());
  }
  lexer.tokens_.push_back({Kind::kEnd, source});
  return lexer;
}

const Token& Lexer::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& Lexer::Next() {
  const Token& token = Peek();
  ++next_;
  return token;
}

bool Lexer::Accept(std::string_view text) {
  if (Peek().text != text) return false;
  Next();
  return true;
}

absl::Status Lexer::Expect(std::string_view text) {
  if (Accept(text)) return absl::OkStatus();
  return Expected(absl::StrCat("'", text, "'"));
}

absl::StatusOr<Token> Lexer::ExpectName(std::string_view role) {
  if (Peek().is_name()) return Next();
  if (Peek().kind != Kind::kKeyword) return Expected(role);
  return Error(Peek(), absl::StrCat("expected ", role, ", but ",
                                    Peek().Describe(), " is a reserved word"));
}

absl::Status Lexer::Sequence(std::string_view open, std::string_view close,
                             absl::FunctionRef<absl::Status()> item) {
  FERRITE_RETURN_IF_ERROR(Expect(open));
  while (!Accept(close)) {
    FERRITE_RETURN_IF_ERROR(item());
    if (!Accept(",") && Peek().text != close) {
      return Expected(absl::StrCat("',' or '", close, "'"));
    }
  }
  return absl::OkStatus();
}

absl::Status Lexer::Error(const Token& where, std::string_view message) const {
  int64_t line = 1;
  int64_t column = 1;
  char previous = 0;
  for (const char byte :
       source_.substr(0, where.text.data() - source_.data())) {
    if (byte == '\r' || byte == '\n') {
      if (byte == '\r' || previous != '\r') ++line;
      column = 1;
    } else if (!IsContinuationByte(byte)) {
      ++column;
    }
    previous = byte;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(line, ":", column, ": ", message));
}

absl::Status Lexer::Expected(std::string_view what) const {
  return Error(Peek(),
               absl::StrCat("expected ", what, ", found ", Peek().Describe()));
}

}  // namespace ferrite::text
