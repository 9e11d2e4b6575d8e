#include "ferrite/scheduler/nest/instruction_parser.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/text/literal.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using text::Lexer;
using text::Token;

Expr WithVariables(const Expr& expr) {
  return expr.Substitute([](const Atom& leaf) -> std::optional<Expr> {
    const std::optional<int> loop = NumberIn(leaf.name, 'i');
    return loop ? std::optional(Expr::Variable(*loop)) : std::nullopt;
  });
}

std::optional<Combiner> CombinerFromName(std::string_view name) {
  const auto all = AllCombiners();
  const auto found = std::ranges::find(all, name, &CombinerInfo::name);
  return found == all.end() ? std::nullopt : std::optional(found->combiner);
}

class BodyParser {
 public:
  BodyParser(Lexer& lexer, IndexParser& indices)
      : lexer_(lexer), indices_(indices) {}

  absl::StatusOr<std::vector<Instruction>> Parse() && {
    FERRITE_RETURN_IF_ERROR(ParseInstructions());
    return std::move(body_);
  }

 private:
  absl::Status ParseInstructions() {
    while (lexer_.Peek(1).text == "=" || DTypeFromName(lexer_.Peek().text)) {
      std::optional<Token> name;
      if (lexer_.Peek(1).text == "=") {
        name = lexer_.Next();
        lexer_.Next();
      }
      const std::optional<DType> type = DTypeFromName(lexer_.Peek().text);
      if (!type) return lexer_.Expected("an element type");
      lexer_.Next();
      Instruction instruction = {.type = *type};
      FERRITE_RETURN_IF_ERROR(ParseOperation(instruction));
      if (name && !values_.try_emplace(name->Name(), body_.size()).second)
        return lexer_.Error(*name, name->Describe() + " is already defined");
      body_.push_back(std::move(instruction));
    }
    return absl::OkStatus();
  }

  absl::Status ParseOperation(Instruction& it) {
    const std::string_view word = lexer_.Peek().text;
    if (word == "load" || word == "store" || word == "update" ||
        lexer_.Peek(1).text == "in")
      return ParseAccess(it);
    if (lexer_.Accept("fault")) return ParseNumbered(Opcode::kCheck, "if", it);
    if (lexer_.Accept("prefix"))
      return ParseNumbered(Opcode::kPrefix, "of", it);
    if (lexer_.Accept("attend"))
      return ParseNumbered(Opcode::kAttend, "to", it);
    if (lexer_.Accept("result")) {
      FERRITE_RETURN_IF_ERROR(ParseNumbered(Opcode::kResult, "of", it));
      it.scope = body_[it.operands[0]].scope;
      return absl::OkStatus();
    }
    if (lexer_.Accept("scan")) return ParseScan(it);
    if (lexer_.Accept("index")) {
      it.opcode = Opcode::kIndex;
      FERRITE_ASSIGN_OR_RETURN(it.index, indices_.ParseIndex());
      return absl::OkStatus();
    }
    if (word == "dot" || word == "reduced_dot") {
      it.opcode = Opcode::kDot;
      it.bits = word == "reduced_dot";
    } else if (const std::optional<Combiner> combiner =
                   CombinerFromName(word)) {
      it.opcode = Opcode::kReduce;
      it.combiner = *combiner;
    } else if (const std::optional<PointwiseOp> op = PointwiseOpFromName(word);
               op && lexer_.Peek(1).text != "(") {
      it.opcode = Opcode::kPointwise;
      it.op = *op;
    } else {
      return ParseConstantOrTest(it);
    }
    lexer_.Next();
    FERRITE_ASSIGN_OR_RETURN(it.operands, ParseValues());
    if (!lexer_.Accept("by")) return absl::OkStatus();
    it.scope = lexer_.Accept("group") ? Scope::kGroup : Scope::kColumn;
    return it.scope == Scope::kGroup ? absl::OkStatus()
                                     : lexer_.Expect("column");
  }

  absl::Status ParseConstantOrTest(Instruction& it) {
    const std::string_view word = lexer_.Peek().text;
    if (it.type == DType::kBool && word != "true" && word != "false") {
      it.opcode = Opcode::kNonNegative;
      FERRITE_ASSIGN_OR_RETURN(it.index, indices_.ParseIndex());
      return ExpectWords(lexer_, {">=", "0"});
    }
    // A NaN is followed by its bits.
    if (lexer_.Accept("nan")) {
      FERRITE_ASSIGN_OR_RETURN(it.bits, text::ParseElement(lexer_, it.type));
      return absl::OkStatus();
    }
    FERRITE_ASSIGN_OR_RETURN(const Scalar value, text::ParseLiteral(lexer_));
    it.bits = Encode(value, it.type);
    return absl::OkStatus();
  }

  absl::Status ParseAccess(Instruction& it) {
    const std::string_view verb = lexer_.Next().text;
    it.opcode = verb == "load" ? Opcode::kLoad : Opcode::kStore;
    if (verb == "update") it.write = Write::kUpdate;
    if (lexer_.Accept("in")) {
      FERRITE_RETURN_IF_ERROR(lexer_.Expect("order"));
      it.write = Write::kInOrder;
      it.op = PointwiseOpFromName(verb).value_or(kOverwrite);
    }
    FERRITE_RETURN_IF_ERROR(ParseAddress(it));
    if (lexer_.Accept(",")) {
      FERRITE_ASSIGN_OR_RETURN(it.operands, ParseValues());
    }
    if (lexer_.Accept("if")) {
      FERRITE_ASSIGN_OR_RETURN(it.mask, ParseValue());
    }
    return absl::OkStatus();
  }

  absl::Status ParseAddress(Instruction& it) {
    const std::optional<int> buffer = NumberIn(lexer_.Peek().text, 'b');
    if (!buffer) return lexer_.Expected("a buffer");
    lexer_.Next();
    it.buffer = *buffer;
    FERRITE_RETURN_IF_ERROR(lexer_.Expect("["));
    FERRITE_ASSIGN_OR_RETURN(const Expr address, indices_.ParseIndex());
    // The offset has been read as a symbol.
    it.index = address.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
      const auto offset = values_.find(leaf.name);
      if (offset == values_.end()) return std::nullopt;
      it.offset = offset->second;
      return 0;
    });
    return lexer_.Expect("]");
  }

  // Such as "0 of v3".
  absl::Status ParseNumbered(Opcode opcode, std::string_view link,
                             Instruction& it) {
    it.opcode = opcode;
    FERRITE_ASSIGN_OR_RETURN(it.bits, text::ParseElement(lexer_, DType::kU8));
    FERRITE_RETURN_IF_ERROR(lexer_.Expect(link));
    FERRITE_ASSIGN_OR_RETURN(it.operands, ParseValues());
    return absl::OkStatus();
  }

  absl::Status ParseScan(Instruction& it) {
    it.opcode = Opcode::kScan;
    FERRITE_ASSIGN_OR_RETURN(it.operands, ParseValues());
    FERRITE_RETURN_IF_ERROR(ExpectWords(lexer_, {"with", "{"}));
    std::vector<DType> types;
    for (const int operand : it.operands) types.push_back(body_[operand].type);
    ScalarFunction combine = ScalarFunction::OfTwo(types);
    BodyParser inner(lexer_, indices_);
    for (const DType type : combine.parameters) {
      inner.values_[absl::StrCat("v", inner.body_.size())] = inner.body_.size();
      inner.body_.push_back({.type = type});
    }
    FERRITE_RETURN_IF_ERROR(inner.ParseInstructions());
    for (const Instruction& step :
         std::span(inner.body_).subspan(combine.parameters.size())) {
      const bool is_constant = step.opcode == Opcode::kConstant;
      combine.steps.push_back(
          {is_constant ? std::nullopt : std::optional(step.op),
           step.type,
           {step.operands.begin(), step.operands.end()},
           step.bits});
    }
    FERRITE_ASSIGN_OR_RETURN(const Operands results, inner.ParseValues());
    combine.results.assign(results.begin(), results.end());
    it.combine = std::make_shared<const ScalarFunction>(std::move(combine));
    return lexer_.Expect("}");
  }

  absl::StatusOr<int> ParseValue() {
    FERRITE_ASSIGN_OR_RETURN(const Token name, lexer_.ExpectName("a value"));
    const auto found = values_.find(name.Name());
    if (found == values_.end())
      return lexer_.Error(name, name.Describe() + " is not defined");
    return found->second;
  }

  absl::StatusOr<Operands> ParseValues() {
    Operands values;
    do {
      FERRITE_ASSIGN_OR_RETURN(values.emplace_back(), ParseValue());
    } while (lexer_.Accept(","));
    return values;
  }

  Lexer& lexer_;
  IndexParser& indices_;
  std::vector<Instruction> body_;
  std::map<std::string, int> values_;
};

}  // namespace

IndexParser::IndexParser(Lexer& lexer)
    : parser_(
          lexer, builder_,
          [&lexer](int /*depth*/) { return lexer.Expected("a size"); },
          /*depth=*/0) {
  parser_.set_declares_sizes(true);
}

absl::StatusOr<Expr> IndexParser::ParseIndex() {
  FERRITE_ASSIGN_OR_RETURN(const Expr index, parser_.ParseSize());
  return WithVariables(index);
}

absl::StatusOr<std::vector<Expr>> IndexParser::ParseList() {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Expr> list, parser_.ParseList());
  std::ranges::transform(list, list.begin(), WithVariables);
  return list;
}

absl::Status ExpectWords(Lexer& lexer,
                         std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words)
    FERRITE_RETURN_IF_ERROR(lexer.Expect(word));
  return absl::OkStatus();
}

std::optional<int> NumberIn(std::string_view name, char prefix) {
  int number = 0;
  if (!name.starts_with(prefix) || !absl::SimpleAtoi(name.substr(1), &number))
    return std::nullopt;
  return number;
}

absl::StatusOr<std::vector<Instruction>> ParseBody(Lexer& lexer,
                                                   IndexParser& indices) {
  return BodyParser(lexer, indices).Parse();
}

}  // namespace ferrite
