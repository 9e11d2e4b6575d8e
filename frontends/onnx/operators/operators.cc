#include "ferrite/frontends/onnx/operators/operators.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::Status CheckKind(char letter, int input, DType dtype) {
  static constexpr struct {
    char letter;
    bool (*admits)(DType);
    std::string_view description;
  } kKinds[] = {
      {'n', [](DType type) { return type != DType::kBool; }, "numbers"},
      {'f', IsFloat, "floats"},
      {'i', IsInteger, "integers"},
      {'b', [](DType type) { return type == DType::kBool; }, "bools"},
  };
  for (const auto& kind : kKinds) {
    if (kind.letter == absl::ascii_tolower(letter) && !kind.admits(dtype)) {
      return Invalid("input ", input, " must hold ", kind.description, ", not ",
                     dtype);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckInputs(std::string_view pattern, const Call& call) {
  const bool repeats = absl::ConsumeSuffix(&pattern, "*");
  std::string letters;
  std::vector<bool> is_required;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (!absl::ascii_isalpha(pattern[i])) continue;
    letters += pattern[i];
    is_required.push_back(i < pattern.find('|') &&
                          (i == 0 || pattern[i - 1] != '?'));
  }
  std::optional<DType> shared;
  for (int i = 0; i < std::max<int>(letters.size(), call.input_count()); ++i) {
    const bool is_extra = i >= letters.size();
    if (!call.Has(i)) {
      if (is_extra ? repeats && letters.back() != 'a' : is_required[i]) {
        return Invalid("input ", i, " is missing");
      }
      continue;
    }
    if (is_extra && !repeats) {
      return Invalid("it takes at most ", letters.size(), " inputs");
    }
    const char letter = is_extra ? letters.back() : letters[i];
    const bool is_sequence = std::holds_alternative<Sequence>(call.inputs()[i]);
    if (letter != 'a' && is_sequence != (letter == 's'))
      return Invalid("input ", i, " must be a ",
                     is_sequence ? "tensor" : "sequence");
    if (is_sequence) continue;
    const DType dtype = call[i].dtype();
    FERRITE_RETURN_IF_ERROR(CheckKind(letter, i, dtype));
    if (!absl::ascii_isupper(letter)) continue;
    if (shared.value_or(dtype) != dtype) {
      return Invalid("input ", i, " must hold ", *shared,
                     " as an earlier one does, not ", dtype);
    }
    shared = dtype;
  }
  return absl::OkStatus();
}

const std::map<std::string_view, Operator>& AllOperators() {
  static const auto* const kAll = [] {
    auto* all = new std::map<std::string_view, Operator>;
    for (const auto family : {AttentionOperators,    ControlFlowOperators,
                              ConversionOperators,   ConvolutionOperators,
                              CreationOperators,     FourierOperators,
                              FusedOperators,        GroupedAttentionOperators,
                              IndexingOperators,     LinearAttentionOperators,
                              MatrixOperators,       MovementOperators,
                              NarrowWeightOperators, NormalizationOperators,
                              PointwiseOperators,    PoolingOperators,
                              QLinearOperators,      RandomOperators,
                              RecurrentOperators,    ReductionOperators,
                              ResizeOperators,       RuntimeAttentionOperators,
                              SelectionOperators,    SequenceOperators,
                              UnslidingOperators,    WarpingOperators}) {
      for (const Operator& op : family()) all->emplace(op.type, op);
    }
    return all;
  }();
  return *kAll;
}

}  // namespace

const Operator* FindOperator(const OperatorId& id) {
  if (absl::StrContains(id.type, '.')) return nullptr;
  const auto found = AllOperators().find(
      id.domain.empty() ? id.type : id.domain + "." + id.type);
  return found == AllOperators().end() ? nullptr : &found->second;
}

absl::StatusOr<Results> Define(std::string_view type, Call& call) {
  return AllOperators().at(type).translate(call);
}

absl::StatusOr<Items> Translate(const Operator& op, Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckInputs(op.inputs, call));
  absl::StatusOr<Results> results = op.translate(call);
  // The tracer's mistake came first, and may be the cause of any other.
  FERRITE_RETURN_IF_ERROR(call.tracer().status());
  FERRITE_RETURN_IF_ERROR(results.status());
  FERRITE_RETURN_IF_ERROR(call.CheckAllRead());
  return std::move(results->items);
}

}  // namespace ferrite::onnx
