#include "ferrite/runtime/core/size_table.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ferrite/runtime/core/dl_tensor.h"

namespace ferrite::core {
namespace {

// Stands for a value that overflowed, or that depends on an unsolved size.
constexpr int64_t kNoValue = std::numeric_limits<int64_t>::min();

int64_t FloorDiv(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t Mod(int64_t a, int64_t b) {
  const int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t Evaluate(const SizeOp& op, const int64_t* table) {
  using enum SizeOp::Code;
  if (op.code == kConstant) return op.constant;
  const int64_t a = table[op.a];
  if (op.code == kCopy) return a;
  const int64_t b = table[op.b];
  if (a == kNoValue || b == kNoValue) return kNoValue;
  int64_t result = 0;
  switch (op.code) {
    case kAdd:
      return __builtin_add_overflow(a, b, &result) ? kNoValue : result;
    case kMultiply:
      return __builtin_mul_overflow(a, b, &result) ? kNoValue : result;
    case kFloorDiv:
      return b == 0 ? 0 : FloorDiv(a, b);
    case kMod:
      return b == 0 ? 0 : Mod(a, b);
    case kMin:
      return std::min(a, b);
    default:
      return std::max(a, b);
  }
}

// Computes all of `table` that follows the sizes.
void Fill(const Program& program, std::span<int64_t> table) {
  const size_t first = program.size_names.size();
  for (size_t i = first; i < table.size(); ++i) {
    table[i] = Evaluate(program.size_ops[i - first], table.data());
  }
}

// How far an equation can be trusted, best first.
enum class Evidence { kExtent, kStride, kIdleStride };

Evidence EvidenceOf(const SizeEquation& equation, const DLTensor& input) {
  if (!equation.is_stride) return Evidence::kExtent;
  return StrideMatters(input, equation.axis) ? Evidence::kStride
                                             : Evidence::kIdleStride;
}

// Solves what it can with equations of one kind. Returns true if it did any.
bool SolveWith(Evidence evidence, std::span<const SizeEquation> equations,
               std::span<const DLTensor> inputs, std::span<int64_t> table) {
  bool solved = false;
  for (const SizeEquation& equation : equations) {
    const DLTensor& input = inputs[equation.input];
    const int64_t coefficient = table[equation.coefficient];
    const int64_t rest = table[equation.rest];
    if (table[equation.size] != kNoValue || coefficient == kNoValue ||
        coefficient == 0 || rest == kNoValue ||
        EvidenceOf(equation, input) != evidence) {
      continue;
    }
    const int64_t total = equation.is_stride ? StrideOf(input, equation.axis)
                                             : input.shape[equation.axis];
    int64_t product = 0;
    const bool fits =
        !__builtin_sub_overflow(total, rest, &product) && product != kNoValue;
    table[equation.size] =
        fits ? std::max<int64_t>(product / coefficient, 0) : 0;
    solved = true;
  }
  return solved;
}

}  // namespace

SizeTable::SizeTable(const Program& program)
    : program_(program),
      trial_(program.size_names.size() + program.equation_ops),
      values_(program.size_names.size() + program.size_ops.size()) {
  for (const DataSize& size : program.data_sizes) {
    late_.push_back(size.slot);
    late_.insert(late_.end(), size.dependents.begin(), size.dependents.end());
  }
}

FerriteStatus SizeTable::Bind(std::span<const DLTensor> inputs,
                              std::span<const int64_t> given,
                              FerriteError* error) {
  FERRITE_TRY(SetGiven(given, error));
  FERRITE_TRY(Solve(inputs, error));
  ForgetDataSizes();
  const auto solved = std::span(trial_).first(sizes().size());
  if (filled_ && std::ranges::equal(solved, sizes())) return FERRITE_OK;

  std::ranges::copy(solved, values_.begin());
  Fill(program_, values_);
  ForgetDataSizes();
  filled_ = std::ranges::find(values_, kNoValue) == values_.end();
  if (filled_) return FERRITE_OK;
  return WithSizes(Failure(FERRITE_INVALID_ARGUMENT, error)
                   << "the sizes are so large that 64 bits overflow");
}

FerriteStatus SizeTable::BindAll(std::span<const int64_t> given,
                                 FerriteError* error) {
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] >= 0) continue;
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "size \"" << program_.size_names[i]
           << "\" is negative: " << given[i];
  }
  return Bind({}, given, error);
}

FerriteStatus SizeTable::SetGiven(std::span<const int64_t> given,
                                  FerriteError* error) {
  const size_t count = program_.size_names.size();
  if (!given.empty() && given.size() != count) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the program has " << count << " sizes, but the call gives "
           << given.size();
  }
  for (size_t i = 0; i < count; ++i) {
    const int64_t value = given.empty() ? FERRITE_INFER_SIZE : given[i];
    if (value < FERRITE_INFER_SIZE) {
      return Failure(FERRITE_INVALID_ARGUMENT, error)
             << "size \"" << program_.size_names[i]
             << "\" is negative: " << value;
    }
    trial_[i] = value == FERRITE_INFER_SIZE ? kNoValue : value;
  }
  return FERRITE_OK;
}

FerriteStatus SizeTable::Solve(std::span<const DLTensor> inputs,
                               FerriteError* error) {
  const auto solve_with = [&](Evidence evidence) {
    return SolveWith(evidence, program_.equations, inputs, trial_);
  };
  // One size may unlock another, as `n` does `m` in an extent of `n + m`.
  for (size_t i = 0; i < program_.size_names.size(); ++i) {
    while (trial_[i] == kNoValue) {
      Fill(program_, trial_);
      if (!solve_with(Evidence::kExtent) && !solve_with(Evidence::kStride) &&
          !solve_with(Evidence::kIdleStride)) {
        return Failure(FERRITE_INVALID_ARGUMENT, error)
               << "size \"" << program_.size_names[i]
               << "\" does not follow from the inputs, so the call must give "
                  "it";
      }
    }
  }
  return FERRITE_OK;
}

FerriteStatus SizeTable::CheckRequirements(FerriteError* error) const {
  return Check(program_.requirements, FERRITE_INVALID_ARGUMENT, error);
}

FerriteStatus SizeTable::Check(std::span<const Requirement> requirements,
                               FerriteStatus failure,
                               FerriteError* error) const {
  for (const Requirement& requirement : requirements) {
    const int64_t value = values_[requirement.value];
    if (requirement.is_equality ? value != 0 : value < 0) {
      return WithSizes(Failure(failure, error) << requirement.description);
    }
  }
  return FERRITE_OK;
}

void SizeTable::ForgetDataSizes() {
  for (const Slot slot : late_) values_[slot] = -1;
}

FerriteStatus SizeTable::Define(std::span<const Control::Entry> entries,
                                const int64_t* values, FerriteError* error) {
  for (const Control::Entry& entry : entries) {
    const DataSize& size = program_.data_sizes[entry.target];
    const int64_t value = values_[size.slot] = *values++;
    bool overflows = false;
    for (const Slot slot : size.dependents) {
      values_[slot] =
          Evaluate(program_.size_ops[slot - sizes().size()], values_.data());
      overflows |= values_[slot] == kNoValue;
    }
    if (value < 0 || overflows) [[unlikely]] {
      return Failure(FERRITE_OUT_OF_RANGE, error)
             << "size \"" << size.name
             << (value < 0 ? "\" is negative: "
                           : "\" is so large that 64 bits overflow: ")
             << value;
    }
  }
  return FERRITE_OK;
}

FerriteStatus SizeTable::WithSizes(Failure failure) const {
  bool is_first = true;
  const auto add = [&](const char* name, int64_t value) {
    failure << (std::exchange(is_first, false) ? " (" : ", ") << name << " = "
            << value;
  };
  for (size_t i = 0; i < sizes().size(); ++i)
    add(program_.size_names[i], values_[i]);
  for (const DataSize& size : program_.data_sizes) {
    if (values_[size.slot] >= 0) add(size.name, values_[size.slot]);
  }
  return failure << (is_first ? "" : ")");
}

}  // namespace ferrite::core
