#include "ferrite/scheduler/nest/parser.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/lexer.h"
#include "ferrite/scheduler/nest/instruction_parser.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

class ProgramParser {
 public:
  explicit ProgramParser(text::Lexer& lexer) : lexer_(lexer), indices_(lexer) {}

  absl::StatusOr<NestProgram> Parse() && {
    while (lexer_.Peek(1).text == ":") FERRITE_RETURN_IF_ERROR(ParseBuffer());
    while (lexer_.Peek().kind != text::Token::Kind::kEnd) {
      Nest& nest = program_.nests.emplace_back();
      FERRITE_RETURN_IF_ERROR(ParseHeading(nest));
      FERRITE_ASSIGN_OR_RETURN(nest.body, ParseBody(lexer_, indices_));
      if (auto* call = std::get_if<FunctionCall>(&nest.opaque))
        call->operand_count =
            std::ranges::count(nest.body, Opcode::kLoad, &Instruction::opcode);
    }
    return std::move(program_);
  }

 private:
  absl::Status ParseBuffer() {
    FERRITE_RETURN_IF_ERROR(
        ExpectWords(lexer_, {absl::StrCat("b", program_.buffers.size()), ":"}));
    const auto* kind = std::ranges::find(kBufferKindNames, lexer_.Peek().text);
    if (kind == std::end(kBufferKindNames))
      return lexer_.Expected(absl::StrJoin(kBufferKindNames, " or "));
    lexer_.Next();
    FERRITE_ASSIGN_OR_RETURN(const TensorType type, indices_.ParseType());
    Buffer& buffer = program_.buffers[program_.AddTemporary(type)];
    buffer.kind = static_cast<Buffer::Kind>(kind - kBufferKindNames);
    if (lexer_.Accept("strides")) {
      FERRITE_ASSIGN_OR_RETURN(buffer.strides, indices_.ParseList());
    }
    if (buffer.kind != Buffer::Kind::kConstant) return absl::OkStatus();
    std::vector<int64_t> shape;
    for (const Expr& extent : type.shape)
      shape.push_back(extent.constant_term());
    FERRITE_ASSIGN_OR_RETURN(Tensor zeros, Tensor::Zeros(type.dtype, shape));
    buffer.data = std::make_shared<const Tensor>(std::move(zeros));
    return absl::OkStatus();
  }

  absl::Status ParseHeading(Nest& nest) {
    if (lexer_.Accept("loops")) return ParseLoops(nest.loops);
    if (lexer_.Accept("sort"))
      return ParseSort(nest.opaque.emplace<SortRows>());
    if (!lexer_.Accept("call"))
      return lexer_.Expected("an instruction, 'loops', 'sort' or 'call'");
    FERRITE_ASSIGN_OR_RETURN(const text::Token name,
                             lexer_.ExpectName("a function's name"));
    nest.opaque = FunctionCall{name.Name()};
    return absl::OkStatus();
  }

  absl::Status ParseLoops(Loops& loops) {
    FERRITE_ASSIGN_OR_RETURN(loops.extents, indices_.ParseList());
    loops.parallel = loops.size();
    if (lexer_.Accept("in")) {
      FERRITE_RETURN_IF_ERROR(ExpectWords(lexer_, {"strips", "up", "to"}));
      FERRITE_ASSIGN_OR_RETURN(const Expr width, indices_.ParseIndex());
      loops.strip_width = width.constant_term();
      FERRITE_RETURN_IF_ERROR(ExpectWords(lexer_, {"wide", ","}));
    }
    if (!lexer_.Accept("reducing")) return absl::OkStatus();
    FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> reduced,
                             indices_.ParseList());
    loops.extents.insert(loops.extents.end(), reduced.begin(), reduced.end());
    return absl::OkStatus();
  }

  absl::Status ParseSort(SortRows& sort) {
    FERRITE_ASSIGN_OR_RETURN(sort.rows, indices_.ParseIndex());
    FERRITE_RETURN_IF_ERROR(ExpectWords(lexer_, {"rows", "of"}));
    FERRITE_ASSIGN_OR_RETURN(sort.length, indices_.ParseIndex());
    FERRITE_RETURN_IF_ERROR(ExpectWords(lexer_, {",", "keeping"}));
    FERRITE_ASSIGN_OR_RETURN(sort.count, indices_.ParseIndex());
    return absl::OkStatus();
  }

  text::Lexer& lexer_;
  IndexParser indices_;
  NestProgram program_;
};

}  // namespace

absl::StatusOr<NestProgram> ParseNests(std::string_view text) {
  // The steps of a scan's combiner end in a mark that graphs do not have.
  const std::string source = absl::StrReplaceAll(text, {{";", " "}});
  FERRITE_ASSIGN_OR_RETURN(text::Lexer lexer, text::Lexer::Create(source));
  return ProgramParser(lexer).Parse();
}

}  // namespace ferrite
