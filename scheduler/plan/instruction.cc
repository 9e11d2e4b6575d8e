#include "ferrite/scheduler/plan/instruction.h"

#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"

namespace ferrite {
namespace {

std::string Address(const Instruction& access) {
  std::string text = absl::StrCat("b", access.buffer, "[", access.index);
  if (access.offset != kNone) absl::StrAppend(&text, " + v", access.offset);
  return text + "]";
}

std::string Names(std::span<const int> values) {
  return absl::StrJoin(values, ", ", [](std::string* out, int value) {
    absl::StrAppend(out, "v", value);
  });
}

// Its values are numbered apart from the body's.
std::string Describe(const ScalarFunction& function) {
  std::string text = "{";
  int value = function.parameters.size();
  for (const ScalarFunction::Step& step : function.steps) {
    absl::StrAppend(&text, "v", value++, " = ", ToString(AsInstruction(step)),
                    "; ");
  }
  return absl::StrCat(text, Names(function.results), "}");
}

std::string_view Describe(Scope scope) {
  if (scope == Scope::kRow) return "";
  return scope == Scope::kGroup ? " by group" : " by column";
}

std::string Verb(const Instruction& store) {
  if (store.write == Write::kFirst) return "store";
  if (store.write == Write::kUpdate) return "update";
  return absl::StrCat(store.op == kOverwrite ? "update" : Info(store.op).name,
                      " in order");
}

std::string Operation(const Instruction& instruction) {
  const std::string operands = Names(instruction.operands);
  switch (instruction.opcode) {
    case Opcode::kConstant:
      // The decimal form hides the sign and payload of a NaN.
      if (const std::string value =
              ToString(Decode(instruction.bits, instruction.type));
          value != "nan") {
        return value;
      }
      return absl::StrCat("nan 0x", absl::Hex(instruction.bits));
    case Opcode::kIndex:
      return absl::StrCat("index ", instruction.index);
    case Opcode::kNonNegative:
      return absl::StrCat(instruction.index, " >= 0");
    case Opcode::kPointwise:
      return absl::StrCat(Info(instruction.op).name, " ", operands);
    case Opcode::kRowSum:
      return absl::StrCat("row_sum ", operands);
    case Opcode::kLoad:
      return absl::StrCat(
          instruction.loads_nibbles() ? "load nibble " : "load ",
          Address(instruction));
    case Opcode::kStore:
      return absl::StrCat(Verb(instruction), " ", Address(instruction),
                          operands.empty() ? "" : ", ", operands);
    case Opcode::kCheck:
      return absl::StrCat("fault ", instruction.bits, " if ", operands);
    case Opcode::kReduce:
      return absl::StrCat(Info(instruction.combiner).name, " ", operands,
                          Describe(instruction.scope));
    case Opcode::kScan:
      return absl::StrCat("scan ", operands, " with ",
                          Describe(*instruction.combine));
    case Opcode::kPrefix:
      return absl::StrCat("prefix ", instruction.bits, " of ", operands);
    case Opcode::kResult:
      return absl::StrCat("result ", instruction.bits, " of ", operands);
    case Opcode::kDot:
      return absl::StrCat(instruction.bits == 0 ? "dot " : "reduced_dot ",
                          operands, Describe(instruction.scope));
    case Opcode::kAttend:
      return absl::StrCat("attend ", instruction.bits, " to ", operands);
    case Opcode::kGiven:
      return absl::StrCat("given ", instruction.bits);
    case Opcode::kYield:
      return absl::StrCat("yield ", operands);
    case Opcode::kKeep:
      return absl::StrCat("keep ", operands);
    case Opcode::kRecall:
      break;
  }
  return absl::StrCat("recall ", operands);
}

}  // namespace

void Instruction::ForEachInput(absl::FunctionRef<void(int)> visit) const {
  for (int operand : operands) visit(operand);
  if (offset != kNone) visit(offset);
  if (mask != kNone) visit(mask);
}

void Instruction::UpdateInputs(absl::FunctionRef<int(int)> replacement) {
  for (int& operand : operands) operand = replacement(operand);
  if (offset != kNone) offset = replacement(offset);
  if (mask != kNone) mask = replacement(mask);
}

Instruction AsInstruction(const ScalarFunction::Step& step) {
  return {.opcode = step.op ? Opcode::kPointwise : Opcode::kConstant,
          .type = step.type,
          .op = step.op.value_or(Instruction().op),
          .operands = {step.operands.begin(), step.operands.end()},
          .bits = step.bits};
}

std::string ToString(const Instruction& instruction) {
  std::string text =
      absl::StrCat(instruction.type, " ", Operation(instruction));
  if (instruction.mask != kNone) {
    absl::StrAppend(&text, " if v", instruction.mask);
  }
  return text;
}

}  // namespace ferrite
