#include "ferrite/ir/promotion.h"

#include <array>
#include <cstddef>
#include <optional>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

template <typename To, typename From>
To ConvertNumber(const From& scalar) {
  if (const auto* size = std::get_if<Expr>(&scalar)) return *size;
  if (const auto* number = std::get_if<double>(&scalar)) return *number;
  return std::get<bool>(scalar);
}

bool IsWeak(Call& call, int i) {
  return !std::holds_alternative<Value>(call.operands()[i]);
}

DType TypeOf(Call& call, int i) {
  return IsWeak(call, i) ? DefaultType(call.operands()[i]) : call[i].dtype();
}

int Kind(DType type) {
  if (IsComplex(type)) return 3;
  return IsFloat(type) ? 2 : IsInteger(type) ? 1 : 0;
}

// The type of a weaker operand prevails only if it is of a higher kind.
DType Prevailing(DType strong, DType weak) {
  if (IsFloat(strong) && IsComplex(weak)) return ComplexType(strong);
  return Kind(weak) > Kind(strong) ? weak : strong;
}

// Casts before it broadcasts, which converts fewer elements.
void Convert(Call& call, int i, DType dtype, const Shape& shape) {
  Operand& operand = call.operands()[i];
  if (IsWeak(call, i)) {
    operand = call.Op(
        "splat", {},
        {{"value", AsAttribute(operand)}, {"dtype", dtype}, {"shape", shape}});
  } else {
    operand = call[i].Cast(dtype).Broadcast(shape);
  }
}

void ConvertWeakScalars(Call& call, bool keep_types) {
  for (int i = 0; i < call.operand_count(); ++i) {
    if (!IsWeak(call, i)) continue;
    const DType own = TypeOf(call, i);
    Convert(call, i,
            keep_types || own == DType::kBool
                ? own
                : Prevailing(TypeOf(call, 0), own),
            {});
  }
}

}  // namespace

Operand AsOperand(const Attribute& scalar) {
  return ConvertNumber<Operand>(scalar);
}

Attribute AsAttribute(const Operand& scalar) {
  return ConvertNumber<Attribute>(scalar);
}

DType DefaultType(const Operand& scalar) {
  if (std::holds_alternative<bool>(scalar)) return DType::kBool;
  return std::holds_alternative<Expr>(scalar) ? DType::kI64 : DType::kF32;
}

DType TypeBeside(DType x, const Operand& scalar) {
  return Prevailing(x, DefaultType(scalar));
}

absl::StatusOr<DType> CommonType(Call& call, int first) {
  // Tensors with axes, tensors of rank 0, and weak scalars.
  std::array<std::optional<DType>, 3> classes;
  for (int i = first; i < call.operand_count(); ++i) {
    auto& common = classes[IsWeak(call, i) ? 2 : call[i].rank() == 0 ? 1 : 0];
    const DType type = TypeOf(call, i);
    const DType so_far = common.value_or(type);
    common = Promote(so_far, type);
    if (!common) return Invalid(so_far, " and ", type, " have no common type");
  }
  DType result = DType::kBool;
  for (const std::optional<DType>& type : classes) {
    if (type) result = Prevailing(result, *type);
  }
  return result;
}

absl::StatusOr<Shape> CommonShape(Call& call, int first) {
  Shape common;
  for (int i = first; i < call.operand_count(); ++i) {
    if (IsWeak(call, i)) continue;
    const Shape shape = call[i].shape();
    if (shape.size() > common.size()) {
      common.insert(common.begin(), shape.size() - common.size(), Expr(1));
    }
    size_t axis = common.size() - shape.size();
    for (const Expr& extent : shape) {
      Expr& chosen = common[axis++];
      if (extent == 1) continue;
      if (chosen == 1) chosen = extent;
      FERRITE_RETURN_IF_ERROR(
          call.sizes().RequireEqual(chosen, extent, "the extents ", chosen,
                                    " and ", extent, " must be equal"));
      if (extent.is_constant()) chosen = extent;
    }
  }
  return common;
}

absl::Status PromoteOperands(Call& call, Promotion promotion) {
  if (promotion == Promotion::kAsWritten) return absl::OkStatus();
  if (promotion == Promotion::kSeparate || promotion == Promotion::kOwnTypes) {
    ConvertWeakScalars(call, promotion == Promotion::kOwnTypes);
    return call.status();
  }
  const int first = promotion == Promotion::kSelect ? 1 : 0;
  FERRITE_ASSIGN_OR_RETURN(DType dtype, CommonType(call, first));
  FERRITE_ASSIGN_OR_RETURN(const Shape shape, CommonShape(call));
  if (promotion == Promotion::kFloat && Kind(dtype) < Kind(DType::kF32))
    dtype = DType::kF32;
  for (int i = 0; i < call.operand_count(); ++i) {
    Convert(call, i, i < first ? TypeOf(call, i) : dtype, shape);
  }
  return call.status();
}

}  // namespace ferrite
