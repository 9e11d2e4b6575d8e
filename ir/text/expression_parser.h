// Reads the text form's expressions, adding their operations to a Builder as it
// goes. It knows operators only by their signatures.

#ifndef FERRITE_IR_TEXT_EXPRESSION_PARSER_H_
#define FERRITE_IR_TEXT_EXPRESSION_PARSER_H_

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/infix.h"
#include "ferrite/ir/text/lexer.h"

namespace ferrite::text {

// What an expression stands for: an operand, an attribute, or the several
// results of a call.
using Item = std::variant<Value, Expr, double, bool, DType, std::vector<Expr>,
                          std::string, std::vector<TensorType>, ScalarFunction,
                          GraphRef, std::vector<Value>>;

// For messages: "a tensor", "a list" and so on.
std::string Describe(const Item& item);

class ExpressionParser {
 public:
  // Reads a graph that stands within an expression, from its keyword on.
  // It is told how deep in expressions that stands.
  using SubgraphParser = std::function<absl::StatusOr<GraphRef>(int depth)>;

  // The first two must outlive this.
  ExpressionParser(Lexer& lexer, Builder& builder,
                   SubgraphParser parse_subgraph, int depth)
      : lexer_(lexer),
        builder_(builder),
        parse_subgraph_(std::move(parse_subgraph)),
        depth_(depth) {}

  // Reads up to the first operator that binds more loosely than `loosest`.
  absl::StatusOr<Item> Parse(Precedence loosest = Precedence::kComparison);

  absl::StatusOr<Expr> ParseSize();               // 2*n + 1
  absl::StatusOr<std::vector<Expr>> ParseList();  // [n, 4]
  absl::StatusOr<TensorType> ParseType();         // f32[n, 4]
  // Such as {1, 2.5}. An error in the type is reported at `start`.
  absl::StatusOr<Tensor> ParseElements(const TensorType& type,
                                       const Token& start);

  // Fails if the name has a meaning already.
  absl::Status Define(const Token& name, const Item& item);

  // While this is on, as in a graph's header, an unknown name is a new size.
  void set_declares_sizes(bool on) { declares_sizes_ = on; }

  // The builder's mistake, if it has met one, as an error at `where`.
  absl::Status CheckBuilder(const Token& where) const;

 private:
  struct Arguments;

  absl::StatusOr<Item> ParsePrefixed();
  absl::StatusOr<Item> ParseInfixes(Precedence loosest);
  absl::StatusOr<Item> ParsePrimary();
  absl::StatusOr<Item> ParseNumber();
  absl::StatusOr<Item> ParseName();
  absl::StatusOr<Item> ParseConstant();
  absl::StatusOr<Item> ParseFunctionName();
  absl::StatusOr<Item> ParseTypeList();
  absl::StatusOr<Item> ParseCall();
  absl::Status ParseArgument(const Signature& signature, Arguments& arguments);

  absl::StatusOr<Item> Apply(const Token& where, std::string_view op,
                             const std::vector<Item>& items,
                             Attributes attributes = {});

  Lexer& lexer_;
  Builder& builder_;
  SubgraphParser parse_subgraph_;
  absl::flat_hash_map<std::string, Item> scope_;
  bool declares_sizes_ = false;
  int depth_;
};

}  // namespace ferrite::text

#endif  // FERRITE_IR_TEXT_EXPRESSION_PARSER_H_
