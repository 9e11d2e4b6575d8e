#include "ferrite/scheduler/testing.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/text/parser.h"
#include "ferrite/scheduler/device_rules.h"
#include "ferrite/scheduler/lower/cleanup.h"
#include "ferrite/scheduler/lower/lowering.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/parser.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/nest/verifier.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/state.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

namespace {

absl::Status VerifyNests(const NestProgram& program,
                         std::span<const Variant> variants) {
  std::vector<const Nest*> nests;
  for (const Nest& nest : program.nests) nests.push_back(&nest);
  for (const Variant& variant : variants) {
    for (const Piece& piece : variant.pieces) nests.push_back(&piece.nest);
  }
  return Verify(nests, program.buffers, program.states);
}

void MustHold(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << "\n";
  std::abort();
}

}  // namespace

absl::StatusOr<Plan> ScheduleVerified(const Graph& graph, const Target& target,
                                      const ScheduleOptions& options) {
  return ScheduleObserved(
      graph, target, options,
      [](std::string_view phase, const ScheduleState& state) {
        // Once kernels are built, no phase changes a nest.
        if (!state.launches.list.empty() || !state.plan.buffers.empty())
          return absl::OkStatus();
        const absl::Status status = VerifyNests(state.program, state.variants);
        return status.ok() ? status
                           : absl::InternalError(absl::StrCat(
                                 "after ", phase, ": ", status.message()));
      });
}

Plan PlanOf(std::string_view text, const Target& target,
            const ScheduleOptions& options) {
  ScheduleOptions apart = options;
  apart.share_launches = false;
  return ScheduleVerified(ParseGraph(text).value(), target, apart).value();
}

std::string NestsOf(std::string_view text) {
  const Graph graph = Prepare(ParseGraph(text).value()).value();
  const ScheduleContext context = ContextFor(kTestCpu);
  NestProgram program = Lower(graph, context);
  RemoveUnread(program);
  MustHold(NormalizeNests(program, context));
  std::string listing = "\n";
  for (const Nest& nest : program.nests) listing += ToString(nest);
  return listing;
}

NestProgram ProgramOf(std::string_view text) {
  NestProgram program = ParseNests(text).value();
  MustHold(VerifyNests(program, {}));
  return program;
}

Nest NestOf(std::string_view text) { return ProgramOf(text).nests.at(0); }

std::string TextOf(const Nest& nest) { return "\n" + ToString(nest); }

std::string Rewritten(Rewrite& rewrite, std::string_view text,
                      const Target& target, const ScheduleOptions& options) {
  NestProgram program = ProgramOf(text);
  const Nest nest = std::exchange(program.nests, {}).at(0);
  const size_t known = ToString(program.buffers).size();
  const Variant result = {
      .pieces = rewrite(nest, program, ContextFor(target, options))};
  if (result.pieces.empty()) return "";
  MustHold(VerifyNests(program, {&result, 1}));
  return "\n" + ToString(program.buffers).substr(known) +
         ToString(result.pieces);
}

std::vector<Statement> StatementsOf(const FusedKernel& kernel, Opcode opcode) {
  std::vector<Statement> found = kernel.body;
  std::erase_if(found, [&](const Statement& s) { return s.opcode != opcode; });
  return found;
}

int CountOf(const Plan& plan, PointwiseOp op) {
  int count = 0;
  for (const Kernel& kernel : plan.kernels) {
    const auto* fused = As<FusedKernel>(kernel);
    if (fused == nullptr) continue;
    count += std::ranges::count(StatementsOf(*fused, Opcode::kPointwise), op,
                                &Statement::op);
  }
  return count;
}

int SweepsOf(const FusedKernel& kernel) {
  return std::ranges::count_if(kernel.stages, &Stage::sweep);
}

}  // namespace ferrite
