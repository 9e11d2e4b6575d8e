#include "ferrite/codegen/emit.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {
namespace {

// Ahead of the name of a size, it names its Divisor.
constexpr std::string_view kDivisorPrefix = "by_";

std::string CamelCase(std::string_view snake) {
  std::string camel;
  for (std::string_view word : absl::StrSplit(snake, '_')) {
    camel += absl::ascii_toupper(word.front());
    camel += word.substr(1);
  }
  return camel;
}

// Safe as an operand of any operator.
std::string EmitOperand(const Expr& index, const Ranges& ranges) {
  const bool plain = index.AsAtom() != nullptr ||
                     (index.is_constant() && index.constant_term() >= 0);
  const std::string text = EmitIndex(index, ranges);
  return plain ? text : absl::StrCat("(", text, ")");
}

std::string EmitAtom(const Atom& atom, const Ranges& ranges) {
  const auto call = [&](std::string_view function) {
    return absl::StrCat(function, "(", EmitIndex(atom.lhs, ranges), ", ",
                        EmitIndex(atom.rhs, ranges), ")");
  };
  const auto divide = [&](std::string_view symbol, std::string_view function) {
    if (!ranges.ProveNonNegative(atom.lhs)) return call(function);
    const Atom* size = atom.rhs.AsAtom();
    const bool has_divisor = atom.lhs.HasVariables() && size != nullptr &&
                             size->kind == Atom::Kind::kSymbol;
    return absl::StrCat("(", EmitOperand(atom.lhs, ranges), symbol,
                        has_divisor ? kDivisorPrefix : "",
                        EmitOperand(atom.rhs, ranges), ")");
  };
  switch (atom.kind) {
    case Atom::Kind::kVariable:
      return LoopName(atom.id);
    case Atom::Kind::kSymbol:
      return atom.name;
    case Atom::Kind::kFloorDiv:
      return divide(" / ", "IndexFloorDiv");
    case Atom::Kind::kMod:
      return divide(" % ", "IndexMod");
    case Atom::Kind::kMin:
      return call("IndexMin");
    case Atom::Kind::kMax:
      break;
  }
  return call("IndexMax");
}

std::string EmitValues(std::span<const int> values) {
  return absl::StrJoin(values, ", ", [](std::string* out, int value) {
    *out += ValueName(value);
  });
}

}  // namespace

std::string ValueName(int value) { return absl::StrCat("v", value); }
std::string LoopName(int loop) { return absl::StrCat("i", loop); }
std::string BufferName(int argument) { return absl::StrCat("b", argument); }

std::string TypeName(DType type) {
  return type == DType::kBool ? "Bool" : absl::AsciiStrToUpper(Name(type));
}

std::string CombinerName(Combiner combiner) {
  if (combiner == Combiner::kArgMax) return "ArgMax";
  if (combiner == Combiner::kArgMin) return "ArgMin";
  return CamelCase(Info(combiner).name).substr(sizeof("Reduce") - 1);
}

std::string EmitIndex(const Expr& index, const Ranges& ranges) {
  std::string text;
  const auto append = [&](int64_t sign, const std::string& magnitude) {
    if (text.empty()) {
      text = sign < 0 ? "-" : "";
    } else {
      text += sign < 0 ? " - " : " + ";
    }
    text += magnitude;
  };
  for (const Term& term : index.terms()) {
    std::vector<std::string> factors;
    if (std::abs(term.coefficient) != 1) {
      factors.push_back(absl::StrCat(std::abs(term.coefficient)));
    }
    for (const auto& atom : term.factors) {
      factors.push_back(EmitAtom(*atom, ranges));
    }
    append(term.coefficient, absl::StrJoin(factors, " * "));
  }
  const int64_t constant = index.constant_term();
  if (constant != 0 || text.empty()) {
    append(constant, absl::StrCat(std::abs(constant)));
  }
  return text;
}

std::string EmitConstant(const Instruction& constant) {
  return absl::StrCat("Constant<", TypeName(constant.type), ">(0x",
                      absl::Hex(constant.bits), "u /* ",
                      ToString(Decode(constant.bits, constant.type)), " */)");
}

std::string OperationName(PointwiseOp op) { return CamelCase(Info(op).name); }

std::string EmitPointwise(const Instruction& pointwise) {
  std::string text = OperationName(pointwise.op);
  if (pointwise.op == PointwiseOp::kCast ||
      pointwise.op == PointwiseOp::kBitcast) {
    absl::StrAppend(&text, "<", TypeName(pointwise.type), ">");
  }
  return absl::StrCat(text, "(", EmitValues(pointwise.operands), ")");
}

std::string EmitCombine(const Instruction& scan, std::string_view attributes) {
  const ScalarFunction& function = *scan.combine;
  std::string text = absl::StrCat("[](const auto& earlier, const auto& later) ",
                                  attributes, attributes.empty() ? "{" : " {");
  int value = 0;
  const auto define = [&](const std::string& expression) {
    absl::StrAppend(&text, " const auto ", ValueName(value++), " = ",
                    expression, ";");
  };
  for (const std::string_view tuple : {"earlier", "later"}) {
    for (size_t part = 0; part < function.results.size(); ++part) {
      define(absl::StrCat("Get<", part, ">(", tuple, ")"));
    }
  }
  for (const ScalarFunction::Step& step : function.steps) {
    define((step.op ? EmitPointwise : EmitConstant)(AsInstruction(step)));
  }
  return absl::StrCat(text, " return MakeTuple(", EmitValues(function.results),
                      "); }");
}

std::string TupleName(int scan) { return absl::StrCat("t", scan); }

std::string EmitPrefix(const Instruction& prefix) {
  return absl::StrCat("Get<", prefix.bits, ">(", TupleName(prefix.operands[0]),
                      ")");
}

std::string EmitMoreOperands(const Instruction& instruction) {
  return ", " + EmitValues(instruction.operands);
}

std::optional<std::string> EmitInterleaved(const Code& code, int store) {
  const std::vector<int>& stores = code.body[store].interleaved;
  if (store != std::ranges::max(stores)) return std::nullopt;
  std::string text;
  for (const int each : stores)
    absl::StrAppend(&text, EmitMoreOperands(code.body[each]));
  return text;
}

std::string EmitDefinition(int value, std::string_view expression) {
  return absl::StrCat("const auto ", ValueName(value), " = ", expression, ";");
}

std::string EmitResult(const Instruction& result,
                       std::string_view accumulator) {
  return absl::StrCat(accumulator, result.bits == 0 ? ".First()" : ".Second()");
}

std::string EmitOperandTypes(const Code& code, const Instruction& instruction) {
  return absl::StrJoin(instruction.operands, ", ",
                       [&](std::string* out, int value) {
                         *out += TypeName(code.body[value].type);
                       });
}

std::vector<std::string> EmitShape(const GemmShape& shape) {
  std::vector<std::string> extents;
  for (const Expr& extent : shape.extents())
    extents.push_back(EmitIndex(extent, Ranges()));
  return extents;
}

std::string EmitCallbackNames(const TemplateKernel& kernel) {
  std::vector<std::string_view> names;
  for (const Callback& callback : kernel.callbacks) {
    if (IsPrologue(callback.role) || callback.role >= Role::kScores)
      names.push_back(Name(callback.role));
  }
  return absl::StrJoin(names, ", ");
}

std::string EmitKeyFunction(const GemmShape& shape, std::string_view name,
                            const Expr& key, std::string_view index_type) {
  return absl::Substitute(
      "const auto $0 = [&]($1 i0, $1 i1) -> $1 { return $2; };", name,
      index_type, EmitIndex(key, Ranges(shape.extents())));
}

std::string EmitKeyLimit(const AttentionKernel& kernel,
                         std::string_view index_type) {
  if (!kernel.Has(Role::kKeyBound))
    return EmitKeyFunction(kernel.shape, "limit", kernel.key_limit, index_type);
  return EmitKeyFunction(kernel.shape, "fixed", kernel.key_limit, index_type) +
         " const auto limit = Bounded(fixed, key_bound);";
}

void DeclareDivisors(const KernelSignature& kernel, SourceWriter& out) {
  for (const int position : kernel.divisors) {
    const std::string size = SizeArgumentName(position);
    out.Line("const Divisor ", kDivisorPrefix, size, "{", size, "};");
  }
}

int MultipleOf(const Expr& extent, int limit) {
  while (!ExactDiv(extent, limit)) limit /= 2;
  return limit;
}

std::string EmitWindow(const DepthwiseKernel& kernel) {
  const auto [rows, taps, stride, dilation] = kernel.window;
  return absl::Substitute("WindowShape{$0, $1, $2, $3, $4}", rows, taps, stride,
                          dilation, kernel.group);
}

std::string_view SortMethod(const SortKernel& kernel) {
  constexpr std::string_view kMethods[] = {
      "SortRuns", "MergeRuns", "ClearTables", "CountDigits", "Distribute"};
  return kMethods[static_cast<int>(kernel.pass)];
}

}  // namespace ferrite
