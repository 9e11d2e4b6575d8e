// Numbers in the text form. What is printed here reads back bit for bit.

#ifndef FERRITE_IR_TEXT_LITERAL_H_
#define FERRITE_IR_TEXT_LITERAL_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/text/lexer.h"

namespace ferrite::text {

// True for a number, and for `true`, `false`, `inf` and `nan`.
bool IsLiteral(const Token& token);

// Reads a literal and any minus sign before it. An integer must fit in an i64.
absl::StatusOr<Scalar> ParseLiteral(Lexer& lexer);

// Keeps the sign of a NaN, though not its payload.
std::string PrintFloat(double value);

// One element of a constant of `type`, as the bits that Encode gives. The
// element must fit the type. Hexadecimal gives the bits themselves.
absl::StatusOr<uint64_t> ParseElement(Lexer& lexer, DType type);
std::string PrintElement(uint64_t bits, DType type);

}  // namespace ferrite::text

#endif  // FERRITE_IR_TEXT_LITERAL_H_
