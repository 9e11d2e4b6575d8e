// Writes a plan as the constants of a core::Program.

#ifndef FERRITE_TOOLS_COMPILE_PROGRAM_WRITER_H_
#define FERRITE_TOOLS_COMPILE_PROGRAM_WRITER_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "ferrite/codegen/source_writer.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/tools/compile/data_file.h"

namespace ferrite::aot {

// Defines `kProgram`, in a namespace within `ferrite` that holds no other. The
// plan's constants go to `data`.
absl::Status WriteProgram(const Plan& plan, DataFile& data, SourceWriter& out);

// Defines a constant array, and returns what initialises a span of it. C++ has
// no empty arrays, so for no elements nothing is defined.
std::string WriteArray(std::string_view type, std::string_view name,
                       std::span<const std::string> elements,
                       SourceWriter& out);

// An initialiser for `dtype`.
std::string Spell(DLDataType dtype);

}  // namespace ferrite::aot

#endif  // FERRITE_TOOLS_COMPILE_PROGRAM_WRITER_H_
