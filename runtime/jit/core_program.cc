#include "ferrite/runtime/jit/core_program.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <utility>
#include <variant>

#include "absl/functional/overload.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/requirement_text.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite::jit {
namespace {

static_assert(kBufferAlignment == FERRITE_WORKSPACE_ALIGNMENT);

// From the first byte of a buffer to just past its last, or 0 if it is empty.
Expr SpanBytes(const Buffer& buffer) {
  Expr last = 0;
  Expr is_filled = 1;
  for (size_t axis = 0; axis < buffer.strides.size(); ++axis) {
    last += (buffer.type.shape[axis] - 1) * buffer.strides[axis];
    is_filled = Min(is_filled, buffer.type.shape[axis]);
  }
  return is_filled * (last + 1) * ByteSize(buffer.type.dtype);
}

}  // namespace

DLDataType ToDLPack(DType type) {
  const auto code = [type]() -> uint8_t {
    switch (type) {
      case DType::kBool:
        return kDLBool;
      case DType::kBF16:
        return kDLBfloat;
      case DType::kF8E4M3FN:
        return kDLFloat8_e4m3fn;
      case DType::kF8E5M2:
        return kDLFloat8_e5m2;
      case DType::kF8E4M3FNUZ:
        return kDLFloat8_e4m3fnuz;
      case DType::kF8E5M2FNUZ:
        return kDLFloat8_e5m2fnuz;
      default:
        if (IsInteger(type)) return IsSignedInteger(type) ? kDLInt : kDLUInt;
        return IsComplex(type) ? kDLComplex : kDLFloat;
    }
  }();
  return {code, static_cast<uint8_t>(8 * ByteSize(type)), 1};
}

absl::StatusOr<std::unique_ptr<CoreProgram>> CoreProgram::Create(
    const Plan& plan, DLDevice device, std::span<void* const> constants) {
  auto result = absl::WrapUnique(new CoreProgram(plan, device, constants));
  FERRITE_RETURN_IF_ERROR(result->assembler_.status());
  return result;
}

CoreProgram::CoreProgram(const Plan& plan, DLDevice device,
                         std::span<void* const> constants)
    : assembler_(plan.sizes) {
  for (const std::string& size : plan.sizes)
    size_names_.push_back(size.c_str());

  // The equations come first, as each call evaluates all up to their end.
  for (int input = 0; input < std::ssize(plan.buffers); ++input) {
    const Buffer& buffer = plan.buffers[input];
    if (buffer.kind != Buffer::Kind::kInput) break;
    for (int axis = 0; axis < std::ssize(buffer.strides); ++axis) {
      AddEquations(buffer.type.shape[axis], {.input = input, .axis = axis});
      AddEquations(buffer.strides[axis],
                   {.input = input, .axis = axis, .is_stride = true});
    }
  }
  const int32_t equation_ops = assembler_.ops().size();
  for (const std::string& size : plan.data_sizes) assembler_.AddDataSize(size);

  for (const Requirement& requirement : plan.requirements) {
    requirements_.push_back(Translate(requirement));
  }
  auto constant = constants.begin();
  for (const Buffer& buffer : plan.buffers) {
    switch (buffer.kind) {
      case Buffer::Kind::kInput:
        inputs_.push_back(Translate(buffer));
        break;
      case Buffer::Kind::kOutput:
        outputs_.push_back(Translate(buffer));
        break;
      case Buffer::Kind::kConstant:
        internal_buffers_.push_back({.constant = *constant++});
        break;
      case Buffer::Kind::kTemporary:
        internal_buffers_.push_back({.offset = assembler_.Emit(buffer.offset),
                                     .region = buffer.region});
        break;
    }
  }
  for (const Step& step : plan.steps) {
    launches_.push_back(step.control ? TranslateControl(step, plan)
                        : step.call
                            ? TranslateCall(step, plan)
                            : Translate(step, plan.kernels[step.kernel]));
  }
  const core::Slot workspace_bytes = assembler_.Emit(plan.workspace_bytes);

  late_slots_ = assembler_.SlotsByDataSize();
  for (const std::span<const core::Slot> slots : late_slots_)
    data_sizes_.push_back({plan.data_sizes[data_sizes_.size()].c_str(),
                           slots[0], slots.subspan(1)});

  program_ = {.device = device,
              .size_names = size_names_,
              .size_ops = assembler_.ops(),
              .equations = equations_,
              .equation_ops = equation_ops,
              .requirements = requirements_,
              .inputs = inputs_,
              .outputs = outputs_,
              .internal_buffers = internal_buffers_,
              .workspace_bytes = workspace_bytes,
              .calls = calls_,
              .data_sizes = data_sizes_,
              .region_count = plan.region_count,
              .controls = controls_,
              .launches = launches_,
              .checks = checks_};
}

// If `expr` is not linear in a size, the coefficient or the rest still mentions
// that size, and so the equation is never ready to be solved.
void CoreProgram::AddEquations(const Expr& expr, core::SizeEquation source) {
  std::set<std::string> names;
  expr.ForEachLeaf([&](const Atom& leaf) { names.insert(leaf.name); });
  for (const std::string& name : names) {
    const Expr size = Expr::Symbol(name);
    const Division parts = DivideTerms(expr, size);
    source.size = assembler_.Emit(size);
    source.coefficient = assembler_.Emit(parts.quotient);
    source.rest = assembler_.Emit(parts.rest);
    equations_.push_back(source);
  }
}

core::Requirement CoreProgram::Translate(const Requirement& requirement) {
  return {.value = assembler_.Emit(requirement.expr),
          .is_equality = requirement.is_equality,
          .description = Keep(Describe(requirement))};
}

core::Parameter CoreProgram::Translate(const Buffer& buffer) {
  return {.name = buffer.name.c_str(),
          .type = Keep(ToString(buffer.type)),
          .dtype = ToDLPack(buffer.type.dtype),
          .rank = static_cast<int32_t>(buffer.type.shape.size()),
          .shape = assembler_.EmitList(buffer.type.shape),
          .strides = assembler_.EmitList(buffer.strides),
          .bytes = assembler_.Emit(SpanBytes(buffer)),
          .overwrites = buffer.overwrites,
          .region = buffer.region};
}

core::Launch CoreProgram::Translate(const Step& step, const Kernel& kernel) {
  const core::Slot sizes = assembler_.EmitList(step.sizes);
  SizeAssembler::Symbols arguments;
  for (int i = 0; i < std::ssize(step.sizes); ++i) {
    arguments[SizeArgumentName(i)] = sizes + i;
  }
  // A name that no size argument has.
  arguments["runs"] = assembler_.Emit(Indicator(step.when));
  const Expr tiles = SignatureOf(kernel).tiles *
                     (step.when.empty() ? 1 : Expr::Symbol("runs"));
  const Expr work = step.bytes + step.operations;
  const auto first_check = static_cast<int32_t>(checks_.size());
  for (const std::string& check : step.checks) checks_.push_back(check.c_str());
  return {.kernel = step.kernel,
          .buffers = step.buffers,
          .sizes = sizes,
          .size_count = static_cast<int32_t>(step.sizes.size()),
          .tiles = assembler_.Emit(tiles, arguments),
          .work = assembler_.Emit(
              work.overflowed() ? std::numeric_limits<int64_t>::max() : work),
          .needs_wide_indices = assembler_.Emit(step.needs_wide_indices),
          .first_check = first_check};
}

core::Launch CoreProgram::TranslateCall(const Step& step, const Plan& plan) {
  std::vector<core::Parameter>& tensors = call_tensors_.emplace_back();
  for (int buffer : step.buffers) {
    tensors.push_back(Translate(plan.buffers[buffer]));
  }
  calls_.push_back(
      {step.call->function.c_str(), tensors, step.call->operand_count});
  return {.kernel = static_cast<int32_t>(calls_.size()) - 1,
          .kind = core::Launch::Kind::kCall,
          .buffers = step.buffers};
}

core::Launch CoreProgram::TranslateControl(const Step& step, const Plan& plan) {
  using enum core::Control::Kind;
  std::vector<core::Control::Entry>& entries = control_entries_.emplace_back();
  std::vector<core::Requirement>& requirements =
      control_requirements_.emplace_back();
  const auto position = [&](const std::string& size) -> int32_t {
    return std::ranges::find(plan.data_sizes, size) - plan.data_sizes.begin();
  };
  const core::Control::Kind kind = std::visit(
      absl::Overload{
          [&](const ReadSizes& read) {
            for (const std::string& size : read.names)
              entries.push_back({position(size)});
            return kRead;
          },
          [&](const SetSizes& set) {
            for (const auto& [size, value] : set.values)
              entries.push_back({position(size), assembler_.Emit(value)});
            std::ranges::sort(entries, {}, &core::Control::Entry::target);
            return kSet;
          },
          [&](const CheckSizes& check) {
            for (const Requirement& requirement : check.requirements)
              requirements.push_back(Translate(requirement));
            return kCheck;
          },
          [&](const Reserve& reserve) {
            for (const auto& [buffer, bytes] : reserve.bytes)
              entries.push_back(
                  {plan.buffers[buffer].region, assembler_.Emit(bytes)});
            return kReserve;
          },
          [&](const Jump& jump) {
            entries.push_back({jump.target, assembler_.Emit(jump.unless)});
            return kJump;
          }},
      *step.control);
  controls_.push_back({kind, entries, requirements});
  return {.kernel = static_cast<int32_t>(controls_.size()) - 1,
          .kind = core::Launch::Kind::kControl,
          .buffers = step.buffers};
}

const char* CoreProgram::Keep(std::string text) {
  return texts_.emplace_back(std::move(text)).c_str();
}

}  // namespace ferrite::jit
