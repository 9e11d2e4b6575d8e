#include "ferrite/scheduler/contraction.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_builder.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// Setting up a template does not pay for fewer multiplications than these: in
// all, and for each step along the depth of one matrix.
struct Least {
  double products;
  double outputs;
};
constexpr Least kCpuLeast = {1 << 13, 16};
constexpr Least kGpuLeast = {1 << 20, 256};
// A symbolic extent that is small at its hint may not stay so.
constexpr int64_t kLeastSymbolicHint = 64;
constexpr int64_t kManyQueries = 256;

int Find(const Nest& nest, Opcode opcode) {
  return std::ranges::find(nest.body, opcode, &Instruction::opcode) -
         nest.body.begin();
}

Roles ProductRoles(const Nest& nest, const std::vector<LoopSet>& depends) {
  const std::vector<int>& operands = nest.body[FindDot(nest)].operands;
  LoopSet left = depends[operands[0]];
  const LoopSet right = depends[operands[1]];
  // The slot of some operand must be able to make each check along the depth.
  for (size_t value = 0; value < nest.body.size(); ++value) {
    if (nest.body[value].opcode == Opcode::kCheck &&
        (depends[value] & nest.loops.reduced_set()) != 0 &&
        (depends[value] & ~right) != 0)
      left |= depends[value];
  }
  Roles roles(kDepthLoop + 1);
  for (int loop = 0; loop < nest.loops.size(); ++loop) {
    const bool in_left = (left & Only(loop)) != 0;
    const bool in_right = (right & Only(loop)) != 0;
    roles[nest.loops.is_reduced(loop) ? kDepthLoop
          : in_left == in_right       ? kBatchLoop
          : in_left                   ? kRowLoop
                                      : kColumnLoop]
        .push_back(loop);
  }
  return roles;
}

Roles AttentionRoles(const Nest& nest, const std::vector<LoopSet>& depends,
                     const Target& target) {
  const std::vector<int>& attended = nest.body[FindAttend(nest)].operands;

  LoopSet by_key =
      depends[attended[1]] | depends[nest.body[FindDot(nest)].operands[1]];
  LoopSet by_score = depends[attended[0]] | depends[FindDot(nest)];
  // A check along the keys or the features must fit the slot that it came from.
  for (size_t value = 0; value < nest.body.size(); ++value) {
    if (nest.body[value].opcode != Opcode::kCheck ||
        (depends[value] & nest.loops.reduced_set()) == 0)
      continue;
    if ((depends[value] & ~depends[attended[1]]) != 0)
      by_score |= depends[value];
    if ((depends[value] & nest.loops.reduced_set()) == nest.loops.reduced_set())
      by_key |= depends[value];
  }
  const int parallel = nest.loops.parallel;
  Roles roles = {{}, {}, {}, {parallel}, {parallel + 1}};
  int64_t room = MostHeadSize(nest.body[attended[1]].type, target);
  for (int loop = parallel; loop-- > 0;) {
    const int64_t extent = nest.loops.extents[loop].AsConstant().value_or(0);
    // Heads that share their keys share a tile too, unless each fills one.
    const bool has_enough =
        target.device != Device::kCpu &&
        ExtentOf(nest, roles[kRowLoop]).AsConstant() >= kManyQueries;
    int role =
        (by_key & Only(loop)) == 0 && !has_enough ? kRowLoop : kBatchLoop;
    if ((by_score & Only(loop)) == 0 && extent > 0 && extent <= room) {
      role = kColumnLoop;
      room /= extent;
    }
    roles[role].insert(roles[role].begin(), loop);
  }
  return roles;
}

}  // namespace

int FindDot(const Nest& nest) { return Find(nest, Opcode::kDot); }
int FindAttend(const Nest& nest) { return Find(nest, Opcode::kAttend); }

int64_t MostHeadSize(DType type, const Target& target) {
  constexpr int64_t kMost = 256;
  if (target.device == Device::kCpu) return kMost;
  // Rows of so many bytes fit in shared memory.
  const int64_t bytes = target.compute_capability == 90 ? 512 : 256;
  return bytes / std::max(ByteSize(type), 2) / 64 * 64;
}

Roles AssignRoles(const Nest& nest, const Target& target) {
  const std::vector<LoopSet> depends = Dependences(nest);
  return FormOf(nest) == Form::kProduct ? ProductRoles(nest, depends)
                                        : AttentionRoles(nest, depends, target);
}

Expr ExtentOf(const Nest& nest, const std::vector<int>& loops) {
  Expr extent = 1;
  for (const int loop : loops) extent *= nest.loops.extents[loop];
  return extent;
}

Nest Flatten(const Nest& nest, const Roles& roles) {
  Loops loops = {.parallel = kDepthLoop};
  std::vector<Expr> variables(nest.loops.size());
  for (const std::vector<int>& role : roles) {
    Shape shape;
    for (const int loop : role) shape.push_back(nest.loops.extents[loop]);
    const std::vector<Expr> at = Unflatten(Expr::Variable(loops.size()), shape);
    for (size_t i = 0; i < role.size(); ++i) variables[role[i]] = at[i];
    loops.extents.push_back(Product(shape));
  }
  return Remap(nest, std::move(loops), variables);
}

Nest Exchanged(Nest nest) {
  std::ranges::reverse(nest.body[FindDot(nest)].operands);
  return nest;
}

bool WantsTemplate(const Nest& nest, const ScheduleContext& context) {
  if (context.options.product != ForcedProduct::kAuto)
    return ForcesTemplate(context.options.product);
  const Roles roles = AssignRoles(nest, context.target);
  const auto count = [&](int role) -> double {
    const Expr extent = ExtentOf(nest, roles[role]);
    return std::max(context.Hint(extent),
                    extent.is_constant() ? 0 : kLeastSymbolicHint);
  };
  const Least least =
      context.target.device == Device::kCpu ? kCpuLeast : kGpuLeast;
  const double outputs = count(kRowLoop) * count(kColumnLoop);
  return std::min({count(kRowLoop), count(kColumnLoop), count(kDepthLoop)}) >
             kFewRows &&
         outputs >= least.outputs &&
         outputs * count(kBatchLoop) * count(kDepthLoop) >= least.products;
}

Nest AsReduction(const Nest& nest) {
  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode != Opcode::kDot) return builder.Add(std::move(copy));
    const int left = builder.Cast(copy.operands[0], copy.type);
    const int product = builder.Apply(
        PointwiseOp::kMul, {left, builder.Cast(copy.operands[1], copy.type)});
    return builder.Result(builder.Reduce(Combiner::kSum, {product}), 0);
  });
  return std::move(builder).Finish(nest.nodes);
}

}  // namespace ferrite
