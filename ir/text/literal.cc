#include "ferrite/ir/text/literal.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/text/lexer.h"

namespace ferrite::text {
namespace {

constexpr std::string_view kHexPrefix = "0x";

bool IsHex(const Token& token) { return token.text.starts_with(kHexPrefix); }

bool IsWhole(const Token& token) {
  return IsHex(token) ||
         (token.kind == Token::Kind::kNumber &&
          token.text.find_first_of(".eE") == std::string_view::npos);
}

// Reads all of `digits`, which are part of `token`.
template <typename T, typename... Base>
absl::StatusOr<T> ReadDigits(const Lexer& lexer, const Token& token,
                             std::string_view digits, Base... base) {
  T value{};
  const char* const end = std::to_address(digits.end());
  const auto [stop, error] =
      std::from_chars(std::to_address(digits.begin()), end, value, base...);
  if (stop == end && error == std::errc()) return value;
  const bool is_range = stop == end && error == std::errc::result_out_of_range;
  return lexer.Error(
      token, absl::StrCat(token.Describe(),
                          is_range ? " is out of range" : " is not a number"));
}

absl::StatusOr<uint64_t> ParseUnsigned(Lexer& lexer) {
  const Token& token = lexer.Next();
  if (!IsHex(token)) return ReadDigits<uint64_t>(lexer, token, token.text);
  return ReadDigits<uint64_t>(lexer, token,
                              token.text.substr(kHexPrefix.size()), 16);
}

// True if `type` holds `value`, allowing a float type to round it.
bool Fits(const Scalar& value, DType type) {
  const Scalar stored = Decode(Encode(value, type), type);
  if (IsFloat(type)) {
    const auto* real = std::get_if<double>(&value);
    const double kept = *std::get_if<double>(&stored);
    if (real != nullptr && !std::isfinite(*real))
      return std::isnan(*real) || kept == *real;
    // A type that saturates has lost more than a rounding beyond this.
    const double written =
        std::visit([](auto number) -> double { return number; }, value);
    return std::isfinite(kept) &&
           std::abs(written) <= 1.25 * std::abs(kept) + 1;
  }
  const auto* whole = std::get_if<int64_t>(&value);
  if (whole == nullptr) return std::holds_alternative<bool>(value);
  if (type == DType::kBool) return *whole == 0 || *whole == 1;
  return stored == value && (*whole >= 0 || IsSignedInteger(type));
}

// The double with the fewest digits that narrows to `value`.
double Shorten(float value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  double shortest = 0;
  std::from_chars(digits.begin(), end, shortest);
  return shortest;
}

}  // namespace

bool IsLiteral(const Token& token) {
  return token.kind == Token::Kind::kNumber || token.text == "true" ||
         token.text == "false" || token.text == "inf" || token.text == "nan";
}

absl::StatusOr<Scalar> ParseLiteral(Lexer& lexer) {
  if (lexer.Accept("true")) return true;
  if (lexer.Accept("false")) return false;
  const bool negative = lexer.Accept("-");
  const Token& token = lexer.Peek();
  if (!IsLiteral(token)) return lexer.Expected("a number");
  if (!IsWhole(token)) {
    FERRITE_ASSIGN_OR_RETURN(
        const double real, ReadDigits<double>(lexer, lexer.Next(), token.text));
    return negative ? -real : real;
  }
  FERRITE_ASSIGN_OR_RETURN(const uint64_t magnitude, ParseUnsigned(lexer));
  constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
  if (magnitude > kLargest + (negative ? 1 : 0)) {
    return lexer.Error(token,
                       absl::StrCat(token.Describe(), " does not fit in i64"));
  }
  return static_cast<int64_t>(negative ? -magnitude : magnitude);
}

std::string PrintFloat(double value) {
  return std::isnan(value) && std::signbit(value) ? "-nan" : ToString(value);
}

absl::StatusOr<uint64_t> ParseElement(Lexer& lexer, DType type) {
  const Token& token = lexer.Peek();
  const auto misfit = [&](std::string_view number) {
    return lexer.Error(token, absl::StrCat(number, " does not fit in ", type));
  };
  if (IsComplex(type))
    return lexer.Error(
        token, "make a complex constant with complex(), from two real ones");
  if (IsHex(token) || (IsWhole(token) && type == DType::kU64)) {
    FERRITE_ASSIGN_OR_RETURN(const uint64_t bits, ParseUnsigned(lexer));
    if ((bits >> (8 * ByteSize(type) - 1)) > 1) return misfit(token.text);
    return bits;
  }
  FERRITE_ASSIGN_OR_RETURN(const Scalar value, ParseLiteral(lexer));
  if (!Fits(value, type)) return misfit(ToString(value));
  return Encode(value, type);
}

std::string PrintElement(uint64_t bits, DType type) {
  if (type == DType::kU64) return absl::StrCat(bits);
  const Scalar value = Decode(bits, type);
  const auto* exact = std::get_if<double>(&value);
  if (exact == nullptr) return ToString(value);
  double real = *exact;
  if (std::isnan(real)) {
    real = std::copysign(std::numeric_limits<double>::quiet_NaN(), real);
  } else if (type != DType::kF64) {
    real = Shorten(static_cast<float>(real));
  }
  // A NaN's payload has no decimal form.
  if (Encode(real, type) != bits) {
    return absl::StrCat(kHexPrefix, absl::Hex(bits));
  }
  return PrintFloat(real);
}

}  // namespace ferrite::text
