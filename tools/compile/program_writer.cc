#include "ferrite/tools/compile/program_writer.h"

#include <cstddef>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/tools/compile/names.h"

namespace ferrite::aot {
namespace {

// Each struct of the core is taken apart by a structured binding, so that a new
// field breaks the build here instead of going missing from libraries.

template <typename... Fields>
std::string Braces(const Fields&... fields) {
  return absl::StrCat("{", absl::StrJoin({absl::StrCat(fields)...}, ", "), "}");
}

std::string Bool(bool value) { return value ? "true" : "false"; }

std::string Initializer(const char* text) { return Literal(text); }

std::string Initializer(const core::SizeOp& op) {
  const auto& [code, a, b, constant] = op;
  return Braces(absl::StrCat("core::SizeOp::Code{", code, "}"), a, b, constant);
}

std::string Initializer(const core::SizeEquation& equation) {
  const auto& [size, coefficient, rest, input, axis, is_stride] = equation;
  return Braces(size, coefficient, rest, input, axis, Bool(is_stride));
}

std::string Initializer(const core::Requirement& requirement) {
  const auto& [value, is_equality, description] = requirement;
  return Braces(value, Bool(is_equality), Literal(description));
}

std::string Initializer(const core::Parameter& parameter) {
  const auto& [name, type, dtype, rank, shape, strides, bytes, overwrites,
               region] = parameter;
  return Braces(Literal(name), Literal(type), Spell(dtype), rank, shape,
                strides, bytes, overwrites, region);
}

std::string Initializer(core::Slot slot) { return absl::StrCat(slot); }

std::string Initializer(const core::Control::Entry& entry) {
  const auto& [target, value] = entry;
  return Braces(target, value);
}

template <typename T>
std::string WriteAll(std::string_view type, std::string_view name,
                     std::span<const T> items, SourceWriter& out) {
  std::vector<std::string> elements;
  for (const T& item : items) elements.push_back(Initializer(item));
  return WriteArray(type, name, elements, out);
}

// They are the last of the plan's buffers.
std::string WriteBuffers(std::span<const core::InternalBuffer> buffers,
                         const Plan& plan, DataFile& data, SourceWriter& out) {
  const auto planned = std::span(plan.buffers).last(buffers.size());
  std::vector<std::string> elements;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const auto& [constant, offset, position, region] = buffers[i];
    const bool is_constant = planned[i].kind == Buffer::Kind::kConstant;
    elements.push_back(
        Braces("nullptr", offset,
               is_constant ? data.AddConstant(planned[i]) : position, region));
  }
  return WriteArray("core::InternalBuffer", "kInternalBuffers", elements, out);
}

std::string WriteCalls(std::span<const core::Call> calls, SourceWriter& out) {
  std::vector<std::string> elements;
  for (const auto& [function, tensors, input_count] : calls) {
    const std::string name = absl::StrCat("kTensors", elements.size());
    elements.push_back(Braces(Literal(function),
                              WriteAll("core::Parameter", name, tensors, out),
                              input_count));
  }
  return WriteArray("core::Call", "kCalls", elements, out);
}

std::string WriteDataSizes(std::span<const core::DataSize> sizes,
                           SourceWriter& out) {
  std::vector<std::string> elements;
  for (const auto& [name, slot, dependents] : sizes) {
    elements.push_back(Braces(
        Literal(name), slot,
        WriteAll("core::Slot", absl::StrCat("kDependents", elements.size()),
                 dependents, out)));
  }
  return WriteArray("core::DataSize", "kDataSizes", elements, out);
}

std::string WriteControls(std::span<const core::Control> controls,
                          SourceWriter& out) {
  std::vector<std::string> elements;
  for (const auto& [kind, entries, requirements] : controls) {
    const std::string targets =
        WriteAll("core::Control::Entry",
                 absl::StrCat("kEntries", elements.size()), entries, out);
    const std::string checks = WriteAll(
        "core::Requirement", absl::StrCat("kRequirements", elements.size()),
        requirements, out);
    elements.push_back(Braces(absl::StrCat("core::Control::Kind{", kind, "}"),
                              targets, checks));
  }
  return WriteArray("core::Control", "kControls", elements, out);
}

std::string WriteLaunches(std::span<const core::Launch> launches,
                          SourceWriter& out) {
  std::vector<std::string> elements;
  for (const auto& [kernel, kind, buffers, sizes, size_count, tiles, work, wide,
                    first_check] : launches) {
    const std::string list = WriteAll(
        "int32_t", absl::StrCat("kBuffers", elements.size()), buffers, out);
    elements.push_back(
        Braces(kernel, absl::StrCat("core::Launch::Kind{", kind, "}"), list,
               sizes, size_count, tiles, work, wide, first_check));
  }
  return WriteArray("core::Launch", "kLaunches", elements, out);
}

}  // namespace

std::string Spell(DLDataType dtype) {
  return Braces(int{dtype.code}, int{dtype.bits}, dtype.lanes);
}

std::string WriteArray(std::string_view type, std::string_view name,
                       std::span<const std::string> elements,
                       SourceWriter& out) {
  if (elements.empty()) return "{}";
  out.Open("constexpr ", type, " ", name, "[] =");
  for (const std::string& element : elements) out.Line(element, ",");
  out.Close(";");
  return std::string(name);
}

absl::Status WriteProgram(const Plan& plan, DataFile& data, SourceWriter& out) {
  // Only the loader will know where the constants lie.
  const std::vector<void*> no_addresses(plan.buffers.size());
  FERRITE_ASSIGN_OR_RETURN(
      const auto program,
      jit::CoreProgram::Create(plan, {kDLCPU, 0}, no_addresses));
  const auto& [device, size_names, size_ops, equations, equation_ops,
               requirements, inputs, outputs, internal_buffers, workspace_bytes,
               calls, data_sizes, region_count, controls, launches, checks] =
      program->get();
  const std::string fields[] = {
      plan.target.device == Device::kCpu ? "{kDLCPU, 0}" : "{kDLCUDA, 0}",
      WriteAll("const char*", "kSizeNames", size_names, out),
      WriteAll("core::SizeOp", "kSizeOps", size_ops, out),
      WriteAll("core::SizeEquation", "kEquations", equations, out),
      absl::StrCat(equation_ops),
      WriteAll("core::Requirement", "kRequirements", requirements, out),
      WriteAll("core::Parameter", "kInputs", inputs, out),
      WriteAll("core::Parameter", "kOutputs", outputs, out),
      WriteBuffers(internal_buffers, plan, data, out),
      absl::StrCat(workspace_bytes),
      WriteCalls(calls, out),
      WriteDataSizes(data_sizes, out),
      absl::StrCat(region_count),
      WriteControls(controls, out),
      WriteLaunches(launches, out),
      WriteAll("const char*", "kChecks", checks, out),
  };
  out.Open("constexpr core::Program kProgram =");
  for (const std::string& field : fields) out.Line(field, ",");
  out.Close(";");
  return absl::OkStatus();
}

}  // namespace ferrite::aot
