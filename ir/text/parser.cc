#include "ferrite/ir/text/parser.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/expression_parser.h"
#include "ferrite/ir/text/infix.h"
#include "ferrite/ir/text/lexer.h"

namespace ferrite {
namespace text {
namespace {

// What stands to the left of `=` for one result.
struct Target {
  Token name;  // may be `_`
  std::optional<TensorType> type;
};

// Reads all that follows `graph NAME`.
class GraphParser {
 public:
  GraphParser(Lexer& lexer, std::string name, int depth)
      : lexer_(lexer), builder_(std::move(name)), depth_(depth) {}

  absl::StatusOr<Graph> Parse() &&;

 private:
  absl::Status ParseParameter();
  absl::Status ParseRequirement();
  absl::Status ParseDataSize();
  absl::Status ParseAssignment();
  absl::StatusOr<Target> ParseTarget();
  absl::Status Assign(const Target& target, const Item& item);
  absl::Status ParseOutput();
  absl::StatusOr<Value> ParseTensor(
      std::string_view demand = "an output must be");
  absl::StatusOr<std::vector<int>> ParseOrder();
  absl::StatusOr<GraphRef> ParseSubgraph(int depth);

  Lexer& lexer_;
  Builder builder_;
  int depth_;  // of the expression that the graph stands in, or 0
  ExpressionParser expressions_{
      lexer_, builder_, [this](int depth) { return ParseSubgraph(depth); },
      depth_};
  absl::flat_hash_set<Value> named_;
  absl::flat_hash_set<std::string> output_names_;
};

absl::StatusOr<Graph> GraphParser::Parse() && {
  expressions_.set_declares_sizes(true);
  FERRITE_RETURN_IF_ERROR(
      lexer_.Sequence("(", ")", [&] { return ParseParameter(); }));
  expressions_.set_declares_sizes(false);

  FERRITE_RETURN_IF_ERROR(lexer_.Expect("{"));
  while (!lexer_.Accept("return")) {
    const bool is_size =
        lexer_.Peek(1).text == ":" && lexer_.Peek(2).text == "size";
    FERRITE_RETURN_IF_ERROR(lexer_.Peek().text == "require" ? ParseRequirement()
                            : is_size ? ParseDataSize()
                                      : ParseAssignment());
  }
  while (lexer_.Peek().text != "}") {
    FERRITE_RETURN_IF_ERROR(ParseOutput());
    if (!lexer_.Accept(",")) break;
  }
  const Token& close = lexer_.Peek();
  FERRITE_RETURN_IF_ERROR(lexer_.Expect("}"));
  if (depth_ == 0 && lexer_.Peek().kind != Token::Kind::kEnd) {
    return lexer_.Expected("nothing after the graph");
  }

  absl::StatusOr<Graph> graph = std::move(builder_).Build();
  if (!graph.ok()) return lexer_.Error(close, graph.status().message());
  return graph;
}

absl::Status GraphParser::ParseParameter() {
  FERRITE_ASSIGN_OR_RETURN(const Token name,
                           lexer_.ExpectName("an input's name"));
  FERRITE_RETURN_IF_ERROR(lexer_.Expect(":"));
  if (lexer_.Accept("size")) {
    FERRITE_RETURN_IF_ERROR(
        expressions_.Define(name, builder_.Size(name.Name())));
    return expressions_.CheckBuilder(name);
  }
  FERRITE_ASSIGN_OR_RETURN(TensorType type, expressions_.ParseType());
  std::vector<Expr> strides;
  if (lexer_.Accept("strides")) {
    FERRITE_ASSIGN_OR_RETURN(strides, expressions_.ParseList());
  }
  std::shared_ptr<const Tensor> initial;
  if (lexer_.Peek().text == "{") {
    FERRITE_ASSIGN_OR_RETURN(Tensor data,
                             expressions_.ParseElements(type, name));
    initial = std::make_shared<const Tensor>(std::move(data));
  }
  const Value value = builder_.Input(name.Name(), std::move(type),
                                     std::move(strides), std::move(initial));
  named_.insert(value);
  FERRITE_RETURN_IF_ERROR(expressions_.Define(name, value));
  return expressions_.CheckBuilder(name);
}

absl::Status GraphParser::ParseRequirement() {
  const Token& start = lexer_.Next();
  FERRITE_ASSIGN_OR_RETURN(const Expr left, expressions_.ParseSize());
  const Infix* infix = FindInfix(lexer_.Peek().text);
  if (infix == nullptr || infix->op == "ne") {
    return lexer_.Expected("'==', '<', '<=', '>' or '>='");
  }
  lexer_.Next();
  FERRITE_ASSIGN_OR_RETURN(const Expr right, expressions_.ParseSize());

  Requirement requirement{.is_equality = infix->op == "eq"};
  requirement.expr =
      requirement.is_equality || infix->swapped ? left - right : right - left;
  if (infix->op == "lt") requirement.expr += -1;
  if (lexer_.Accept(",")) {
    if (!lexer_.Peek().text.starts_with('"')) {
      return lexer_.Expected("a reason in quotes");
    }
    requirement.reason = lexer_.Next().Name();
  }
  builder_.Require(std::move(requirement));
  return expressions_.CheckBuilder(start);
}

// `k: size = x` stands for `_ = read_size(x, defines=k)`.
absl::Status GraphParser::ParseDataSize() {
  FERRITE_ASSIGN_OR_RETURN(const Token name,
                           lexer_.ExpectName("a size's name"));
  for (const std::string_view word : {":", "size", "="})
    FERRITE_RETURN_IF_ERROR(lexer_.Expect(word));
  FERRITE_ASSIGN_OR_RETURN(const Value value,
                           ParseTensor("a size must be read from"));
  const Expr size = Expr::Symbol(name.Name());
  FERRITE_RETURN_IF_ERROR(expressions_.Define(name, size));
  builder_.Apply("read_size", {value}, {{"defines", size}});
  return expressions_.CheckBuilder(name);
}

absl::Status GraphParser::ParseAssignment() {
  std::vector<Target> targets;
  do {
    FERRITE_ASSIGN_OR_RETURN(targets.emplace_back(), ParseTarget());
  } while (lexer_.Accept(","));
  const Token& equals = lexer_.Peek();
  FERRITE_RETURN_IF_ERROR(lexer_.Expect("="));
  FERRITE_ASSIGN_OR_RETURN(const Item item, expressions_.Parse());

  std::vector<Item> results = {item};
  if (const auto* values = std::get_if<std::vector<Value>>(&item)) {
    results.assign(values->begin(), values->end());
  }
  if (results.size() != targets.size()) {
    return lexer_.Error(
        equals,
        absl::StrCat("cannot assign ", Describe(item), " to ", targets.size(),
                     targets.size() == 1 ? " name" : " names"));
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    FERRITE_RETURN_IF_ERROR(Assign(targets[i], results[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<Target> GraphParser::ParseTarget() {
  Target target{.name = lexer_.Peek()};
  if (!lexer_.Accept("_")) {
    FERRITE_RETURN_IF_ERROR(
        lexer_.ExpectName("a name to assign, 'require' or 'return'").status());
  }
  if (lexer_.Accept(":")) {
    // It may name a size that the statement is about to define.
    expressions_.set_declares_sizes(true);
    FERRITE_ASSIGN_OR_RETURN(target.type, expressions_.ParseType());
    expressions_.set_declares_sizes(false);
  }
  return target;
}

absl::Status GraphParser::Assign(const Target& target, const Item& item) {
  const auto* value = std::get_if<Value>(&item);
  if (target.type.has_value() &&
      (value == nullptr || builder_.type(*value) != *target.type)) {
    const std::string actual =
        value == nullptr ? Describe(item) : ToString(builder_.type(*value));
    return lexer_.Error(
        target.name, absl::StrCat(target.name.Describe(), " is declared as ",
                                  ToString(*target.type), " but is ", actual));
  }
  if (!target.name.is_name()) return absl::OkStatus();
  // A second name for a value is only an alias.
  if (value != nullptr && named_.insert(*value).second) {
    builder_.SetName(*value, target.name.Name());
  }
  return expressions_.Define(target.name, item);
}

absl::Status GraphParser::ParseOutput() {
  const Token& start = lexer_.Peek();
  const std::string_view following = lexer_.Peek(1).text;
  std::string name = absl::StrCat("output", builder_.graph().outputs.size());
  if (start.is_name() && following == ":") {
    name = lexer_.Next().Name();
    lexer_.Next();
  } else if (start.is_name() && !output_names_.contains(start.Name()) &&
             (following == "," || following == "}" || following == "order" ||
              following == "overwrites")) {
    name = start.Name();
  } else {
    while (output_names_.contains(name)) name += "_";
  }
  output_names_.insert(name);

  FERRITE_ASSIGN_OR_RETURN(const Value value, ParseTensor());
  if (lexer_.Accept("overwrites")) {
    FERRITE_ASSIGN_OR_RETURN(const Value input, ParseTensor());
    builder_.Overwrite(std::move(name), value, input);
    return expressions_.CheckBuilder(start);
  }
  std::vector<int> order;
  if (lexer_.Accept("order")) {
    FERRITE_ASSIGN_OR_RETURN(order, ParseOrder());
  }
  builder_.Output(std::move(name), value, std::move(order));
  return expressions_.CheckBuilder(start);
}

// A number becomes a tensor of rank 0.
absl::StatusOr<Value> GraphParser::ParseTensor(std::string_view demand) {
  const Token& start = lexer_.Peek();
  FERRITE_ASSIGN_OR_RETURN(const Item item, expressions_.Parse());
  const auto splat = [&](Attribute number, DType dtype) {
    return builder_.Call(
        "splat", {},
        {{"value", std::move(number)}, {"dtype", dtype}, {"shape", Shape()}});
  };
  if (const auto* value = std::get_if<Value>(&item)) return *value;
  if (const auto* size = std::get_if<Expr>(&item)) {
    return splat(*size, DType::kI64);
  }
  if (const auto* real = std::get_if<double>(&item)) {
    return splat(*real, DType::kF32);
  }
  if (const auto* flag = std::get_if<bool>(&item)) {
    return splat(*flag, DType::kBool);
  }
  return lexer_.Error(
      start, absl::StrCat(demand, " one tensor, not ", Describe(item)));
}

absl::StatusOr<std::vector<int>> GraphParser::ParseOrder() {
  const Token& start = lexer_.Peek();
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> list,
                           expressions_.ParseList());
  std::vector<int> order;
  for (const Expr& axis : list) {
    if (axis.AsConstant() < 0 || axis.AsConstant() >= kMaxRank) {
      return lexer_.Error(start, absl::StrCat(axis, " is not an axis"));
    }
    order.push_back(static_cast<int>(axis.constant_term()));
  }
  return order;
}

absl::StatusOr<GraphRef> GraphParser::ParseSubgraph(int depth) {
  lexer_.Next();
  std::string name = lexer_.Peek().is_name() ? lexer_.Next().Name() : "inner";
  FERRITE_ASSIGN_OR_RETURN(Graph graph,
                           GraphParser(lexer_, std::move(name), depth).Parse());
  return std::make_shared<const Graph>(std::move(graph));
}

}  // namespace
}  // namespace text

absl::StatusOr<Graph> ParseGraph(std::string_view text) {
  FERRITE_ASSIGN_OR_RETURN(text::Lexer lexer, text::Lexer::Create(text));
  FERRITE_RETURN_IF_ERROR(lexer.Expect("graph"));
  FERRITE_ASSIGN_OR_RETURN(const text::Token name,
                           lexer.ExpectName("the graph's name"));
  return text::GraphParser(lexer, name.Name(), /*depth=*/0).Parse();
}

}  // namespace ferrite
