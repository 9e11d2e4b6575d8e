#include "ferrite/ir/text/expression_parser.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/subgraph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/infix.h"
#include "ferrite/ir/text/lexer.h"
#include "ferrite/ir/text/literal.h"

namespace ferrite::text {
namespace {

// Bounds the parser's recursion, and so its use of the stack.
constexpr int kMaxDepth = 200;

// `item` as an Operand or an Attribute, if that has room for it.
template <typename Variant>
std::optional<Variant> Narrow(const Item& item) {
  return std::visit(
      []<typename T>(const T& held) -> std::optional<Variant> {
        if constexpr (std::is_constructible_v<Variant, std::in_place_type_t<T>,
                                              T>) {
          return Variant(std::in_place_type<T>, held);
        }
        return std::nullopt;
      },
      item);
}

template <typename Variant>
Item Widen(const Variant& variant) {
  return std::visit([](const auto& held) { return Item(held); }, variant);
}

// The loosest operator that the right operand of `infix` may hold.
Precedence RightOf(const Infix& infix) {
  if (infix.precedence == Precedence::kPower) return Precedence::kPrefix;
  return static_cast<Precedence>(static_cast<int>(infix.precedence) + 1);
}

}  // namespace

struct ExpressionParser::Arguments {
  std::vector<Item> operands;
  Attributes attributes;
  bool has_keyword = false;
};

std::string Describe(const Item& item) {
  return std::visit(
      absl::Overload{
          [](const Value&) -> std::string { return "a tensor"; },
          [](const Expr&) -> std::string { return "a size"; },
          [](double) -> std::string { return "a float"; },
          [](bool) -> std::string { return "a bool"; },
          [](DType) -> std::string { return "a type"; },
          [](const std::vector<Expr>&) -> std::string { return "a list"; },
          [](const std::string&) -> std::string { return "a function"; },
          [](const std::vector<TensorType>&) -> std::string {
            return "a list of types";
          },
          [](const ScalarFunction&) -> std::string { return "a combiner"; },
          [](const GraphRef&) -> std::string { return "a graph"; },
          [](const std::vector<Value>& values) {
            return absl::StrCat(values.size(), " results");
          }},
      item);
}

absl::StatusOr<Item> ExpressionParser::Parse(Precedence loosest) {
  if (depth_ == kMaxDepth) {
    return lexer_.Error(
        lexer_.Peek(),
        absl::StrCat("expressions may nest only ", kMaxDepth, " deep"));
  }
  ++depth_;
  absl::StatusOr<Item> item = ParseInfixes(loosest);
  --depth_;
  return item;
}

absl::StatusOr<Expr> ExpressionParser::ParseSize() {
  const Token& start = lexer_.Peek();
  FERRITE_ASSIGN_OR_RETURN(const Item item, Parse(Precedence::kOr));
  if (const auto* size = std::get_if<Expr>(&item)) return *size;
  return lexer_.Error(start,
                      absl::StrCat("expected a size, found ", Describe(item)));
}

absl::StatusOr<std::vector<Expr>> ExpressionParser::ParseList() {
  std::vector<Expr> list;
  FERRITE_RETURN_IF_ERROR(lexer_.Sequence("[", "]", [&]() -> absl::Status {
    FERRITE_ASSIGN_OR_RETURN(list.emplace_back(), ParseSize());
    return absl::OkStatus();
  }));
  return list;
}

absl::StatusOr<TensorType> ExpressionParser::ParseType() {
  const std::optional<DType> dtype = DTypeFromName(lexer_.Peek().text);
  if (!dtype.has_value()) {
    return lexer_.Expected(absl::StrCat("an element type (",
                                        absl::StrJoin(kAllDTypes, ", "), ")"));
  }
  lexer_.Next();
  FERRITE_ASSIGN_OR_RETURN(Shape shape, ParseList());
  return TensorType{*dtype, std::move(shape)};
}

absl::Status ExpressionParser::Define(const Token& name, const Item& item) {
  if (scope_.try_emplace(name.Name(), item).second) {
    return absl::OkStatus();
  }
  return lexer_.Error(name,
                      absl::StrCat(name.Describe(), " is already defined"));
}

absl::Status ExpressionParser::CheckBuilder(const Token& where) const {
  if (builder_.status().ok()) return absl::OkStatus();
  return {builder_.status().code(),
          lexer_.Error(where, builder_.status().message()).message()};
}

absl::StatusOr<Item> ExpressionParser::ParseInfixes(Precedence loosest) {
  FERRITE_ASSIGN_OR_RETURN(Item left, ParsePrefixed());
  bool compared = false;
  while (true) {
    const Infix* infix = FindInfix(lexer_.Peek().text);
    if (infix == nullptr || infix->precedence < loosest) return left;
    const Token& mark = lexer_.Next();
    if (infix->precedence == Precedence::kComparison &&
        std::exchange(compared, true)) {
      return lexer_.Error(mark, "comparisons do not chain; join them with '&'");
    }
    FERRITE_ASSIGN_OR_RETURN(Item right, Parse(RightOf(*infix)));
    if (infix->swapped) std::swap(left, right);
    FERRITE_ASSIGN_OR_RETURN(left, Apply(mark, infix->op, {left, right}));
  }
}

absl::StatusOr<Item> ExpressionParser::ParsePrefixed() {
  const Token& mark = lexer_.Peek();
  if (mark.text != "-" && mark.text != "~") return ParsePrimary();
  // The lowest i64 can be read only together with its sign.
  if (mark.text == "-" && lexer_.Peek(1).kind == Token::Kind::kNumber &&
      lexer_.Peek(2).text != "**") {
    return ParseNumber();
  }
  lexer_.Next();
  FERRITE_ASSIGN_OR_RETURN(const Item operand, Parse(Precedence::kPrefix));
  return Apply(mark, mark.text == "-" ? "neg" : "not", {operand});
}

absl::StatusOr<Item> ExpressionParser::ParsePrimary() {
  const Token& token = lexer_.Peek();
  const std::string_view following = lexer_.Peek(1).text;
  if (token.is_name()) return following == "(" ? ParseCall() : ParseName();
  if (IsLiteral(token)) return ParseNumber();
  if (const std::optional<DType> dtype = DTypeFromName(token.text)) {
    if (following == "[") return ParseConstant();
    lexer_.Next();
    return Item(*dtype);
  }
  if (token.text == "graph") return parse_subgraph_(depth_);
  if (token.text == "@") return ParseFunctionName();
  if (token.text == "[" && DTypeFromName(following)) return ParseTypeList();
  if (token.text == "[") return ParseList();
  if (!lexer_.Accept("(")) return lexer_.Expected("an expression");
  FERRITE_ASSIGN_OR_RETURN(Item item, Parse());
  FERRITE_RETURN_IF_ERROR(lexer_.Expect(")"));
  return item;
}

absl::StatusOr<Item> ExpressionParser::ParseNumber() {
  FERRITE_ASSIGN_OR_RETURN(const Scalar number, ParseLiteral(lexer_));
  return Widen(number);
}

absl::StatusOr<Item> ExpressionParser::ParseName() {
  const Token& token = lexer_.Next();
  const std::string name = token.Name();
  if (declares_sizes_) scope_.try_emplace(name, Expr::Symbol(name));
  const auto found = scope_.find(name);
  if (found != scope_.end()) return found->second;
  return lexer_.Error(token, absl::StrCat(token.Describe(), " is not defined"));
}

absl::StatusOr<Item> ExpressionParser::ParseConstant() {
  const Token& start = lexer_.Peek();
  FERRITE_ASSIGN_OR_RETURN(const TensorType type, ParseType());
  FERRITE_ASSIGN_OR_RETURN(Tensor data, ParseElements(type, start));
  const Value value = builder_.Constant(std::move(data));
  FERRITE_RETURN_IF_ERROR(CheckBuilder(start));
  return Item(value);
}

absl::StatusOr<Tensor> ExpressionParser::ParseElements(const TensorType& type,
                                                       const Token& start) {
  std::vector<int64_t> shape;
  for (const Expr& extent : type.shape) {
    if (extent.AsConstant().value_or(-1) < 0) {
      return lexer_.Error(
          start, absl::StrCat("a constant cannot have the extent ", extent));
    }
    shape.push_back(extent.constant_term());
  }
  std::vector<uint64_t> elements;
  FERRITE_RETURN_IF_ERROR(lexer_.Sequence("{", "}", [&]() -> absl::Status {
    FERRITE_ASSIGN_OR_RETURN(elements.emplace_back(),
                             ParseElement(lexer_, type.dtype));
    return absl::OkStatus();
  }));
  if (Product(type.shape).AsConstant() != std::ssize(elements)) {
    return lexer_.Error(start,
                        absl::StrCat(ToString(type), " cannot be made of ",
                                     elements.size(), " elements"));
  }
  absl::StatusOr<Tensor> data = Tensor::Zeros(type.dtype, std::move(shape));
  if (!data.ok()) return lexer_.Error(start, data.status().message());
  for (size_t i = 0; i < elements.size(); ++i) data->SetBits(i, elements[i]);
  return data;
}

absl::StatusOr<Item> ExpressionParser::ParseFunctionName() {
  lexer_.Next();
  FERRITE_ASSIGN_OR_RETURN(const Token name,
                           lexer_.ExpectName("a function's name"));
  return Item(name.Name());
}

absl::StatusOr<Item> ExpressionParser::ParseTypeList() {
  std::vector<TensorType> types;
  FERRITE_RETURN_IF_ERROR(lexer_.Sequence("[", "]", [&]() -> absl::Status {
    FERRITE_ASSIGN_OR_RETURN(types.emplace_back(), ParseType());
    return absl::OkStatus();
  }));
  return Item(std::move(types));
}

absl::StatusOr<Item> ExpressionParser::ParseCall() {
  const Token& name = lexer_.Next();
  const std::string op = name.Name();
  const Signature* signature = FindSignature(op);
  if (signature == nullptr) {
    return lexer_.Error(name,
                        absl::StrCat("unknown operator ", name.Describe()));
  }
  Arguments arguments;
  FERRITE_RETURN_IF_ERROR(lexer_.Sequence("(", ")", [&] {
    // `min` and `max` reduce one tensor, but choose between two sizes.
    const bool of_sizes = (op == "min" || op == "max") &&
                          !arguments.operands.empty() &&
                          std::holds_alternative<Expr>(arguments.operands[0]);
    return ParseArgument(of_sizes ? Signature{.max_operands = 2} : *signature,
                         arguments);
  }));
  return Apply(name, op, arguments.operands, std::move(arguments.attributes));
}

absl::Status ExpressionParser::ParseArgument(const Signature& signature,
                                             Arguments& arguments) {
  const Token& start = lexer_.Peek();
  std::string key;
  if (start.is_name() && lexer_.Peek(1).text == "=") {
    key = lexer_.Next().Name();
    lexer_.Next();
    arguments.has_keyword = true;
  } else if (arguments.has_keyword) {
    return lexer_.Error(start,
                        "an argument without a name follows a named one");
  }
  const bool was_declaring = std::exchange(declares_sizes_, key == kDefines);
  FERRITE_ASSIGN_OR_RETURN(Item item, Parse());
  declares_sizes_ = was_declaring;
  std::optional<Attribute> attribute = Narrow<Attribute>(item);

  if (!arguments.has_keyword) {
    const size_t position = arguments.attributes.size();
    const bool has_room = arguments.operands.size() < signature.max_operands;
    // A number is an operand for as long as the operator takes more of them.
    if (position == 0 && (!attribute.has_value() ||
                          (has_room && Narrow<Operand>(item).has_value()))) {
      arguments.operands.push_back(std::move(item));
      return absl::OkStatus();
    }
    if (position >= signature.attributes.size()) {
      return lexer_.Error(start, "too many arguments");
    }
    key = signature.attributes[position];
  }
  if (!attribute.has_value()) {
    return lexer_.Error(start,
                        absl::StrCat("'", key, "' cannot be ", Describe(item)));
  }
  if (const auto* graph = std::get_if<GraphRef>(&item);
      graph != nullptr && key == "combine") {
    absl::StatusOr<ScalarFunction> function = ToScalarFunction(**graph);
    if (!function.ok()) return lexer_.Error(start, function.status().message());
    attribute = *std::move(function);
  }
  if (!arguments.attributes.emplace(key, *std::move(attribute)).second) {
    return lexer_.Error(start, absl::StrCat("'", key, "' is given twice"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Item> ExpressionParser::Apply(const Token& where,
                                             std::string_view op,
                                             const std::vector<Item>& items,
                                             Attributes attributes) {
  std::vector<Operand> operands;
  for (const Item& item : items) {
    std::optional<Operand> operand = Narrow<Operand>(item);
    if (!operand.has_value()) {
      return lexer_.Error(
          where, absl::StrCat(where.Describe(), " cannot take ", Describe(item),
                              " as an operand"));
    }
    operands.push_back(*std::move(operand));
  }
  if (attributes.empty()) {
    const auto number = FoldNumbers(op, operands);
    if (!number.ok()) return lexer_.Error(where, number.status().message());
    if (number->has_value()) return Widen(**number);
  }
  std::vector<Value> results =
      builder_.Apply(op, operands, std::move(attributes));
  FERRITE_RETURN_IF_ERROR(CheckBuilder(where));
  return results.size() == 1 ? Item(results[0]) : Item(std::move(results));
}

}  // namespace ferrite::text
