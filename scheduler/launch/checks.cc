#include "ferrite/scheduler/launch/checks.h"

#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/overload.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/provenance.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {
namespace {

std::string_view Describe(Fault fault) {
  switch (fault) {
    case Fault::kIndexOutOfRange:
      return "index out of range";
    case Fault::kDivisionByZero:
      return "integer division by zero";
    case Fault::kValueOutOfRange:
      break;
  }
  return "value out of range";
}

std::string Describe(Fault fault, const Node& node) {
  std::string text = absl::StrCat(Describe(fault), " in ", OperatorOf(node));
  if (!node.origin_name.empty())
    absl::StrAppend(&text, " \"", absl::Utf8SafeCEscape(node.origin_name),
                    "\"");
  return text;
}

}  // namespace

void BindChecks(const Graph& graph, Kernel& kernel, Step& step) {
  const auto bind = [&](KernelSignature& signature, Code& code) {
    for (Statement& statement : code.body) {
      if (statement.opcode != Opcode::kCheck) continue;
      statement.check = signature.check_count++;
      step.checks.push_back(Describe(static_cast<Fault>(statement.bits),
                                     graph.nodes[statement.culprit.node]));
    }
  };
  std::visit(absl::Overload{[&](FusedKernel& fused) { bind(fused, fused); },
                            [&](TemplateKernel& gemm) {
                              for (Callback& callback : gemm.callbacks)
                                bind(gemm, callback);
                            },
                            [](KernelSignature&) {}},
             kernel);
}

}  // namespace ferrite
