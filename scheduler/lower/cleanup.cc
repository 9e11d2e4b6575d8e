#include "ferrite/scheduler/lower/cleanup.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/empty_rows.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

void RemoveUnread(NestProgram& program) {
  std::vector<bool> needed;
  for (const Buffer& buffer : program.buffers) {
    needed.push_back(buffer.kind == Buffer::Kind::kOutput);
  }
  for (const Versions& state : program.states) {
    for (const int version : state.buffers) needed[version] = true;
  }
  for (size_t i = program.nests.size(); i-- > 0;) {
    Nest& nest = program.nests[i];
    const auto is_unread = [&](int buffer) { return !needed[buffer]; };
    if (std::ranges::all_of(BuffersOf(nest, Opcode::kStore), is_unread)) {
      nest.body.clear();
    } else if (!nest.is_opaque()) {
      nest = WithoutStores(nest, is_unread);
    }
    for (int buffer : BuffersOf(nest, Opcode::kLoad)) needed[buffer] = true;
  }
  std::erase_if(program.nests,
                [](const Nest& nest) { return nest.body.empty(); });
}

absl::Status NormalizeNests(NestProgram& program,
                            const ScheduleContext& context) {
  for (Nest& nest : program.nests) {
    if (nest.is_opaque()) continue;
    nest = GuardEmptyRows(NormalizeLoops(std::move(nest), context));
    if (HasOverflow(nest)) {
      return absl::InvalidArgumentError(
          absl::StrCat("an address in the loops over ", ToString(nest.loops),
                       " exceeds 64 bits, or is too complex to work with"));
    }
  }
  return absl::OkStatus();
}

}  // namespace ferrite
