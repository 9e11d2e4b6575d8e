#include "ferrite/scheduler/fuse/overwrites.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// For each buffer, the nests that use it with `opcode`, ascending.
std::vector<std::vector<int>> UsersOf(const NestProgram& program,
                                      Opcode opcode) {
  std::vector<std::vector<int>> users(program.buffers.size());
  for (int nest = 0; nest < std::ssize(program.nests); ++nest) {
    for (const int buffer : BuffersOf(program.nests[nest], opcode))
      users[buffer].push_back(nest);
  }
  return users;
}

// The hazards, and all that each nest needs of earlier ones.
std::vector<Hazard> FindOrderings(const NestProgram& program) {
  std::vector<Hazard> orderings = FindHazards(program);
  const auto writers = UsersOf(program, Opcode::kStore);
  for (int nest = 0; nest < std::ssize(program.nests); ++nest) {
    for (const Opcode use : {Opcode::kLoad, Opcode::kStore}) {
      for (const int buffer : BuffersOf(program.nests[nest], use)) {
        for (const int writer : writers[buffer]) {
          if (writer < nest) orderings.push_back({writer, nest, true});
        }
      }
    }
  }
  return orderings;
}

// True if each point of `nest` reads of `old` only the element that it alone
// writes to `next`.
bool CanRunInPlace(const Nest& nest, int old, int next) {
  if (nest.is_opaque() || nest.loops.has_reduced()) return false;
  const auto replaces = [&](const Instruction& load) {
    return std::ranges::any_of(nest.body, [&](const Instruction& store) {
      return store.opcode == Opcode::kStore && store.buffer == next &&
             store.index == load.index && store.offset == kNone &&
             store.mask == kNone;
    });
  };
  const auto is_own = [&](const Instruction& load) {
    const LoopSet repeating = ~VariablesOf(load.index);
    return load.offset == kNone && replaces(load) &&
           Product(ExtentsOf(nest.loops, repeating)) == 1;
  };
  return std::ranges::all_of(nest.body, [&](const Instruction& load) {
    return load.buffer != old || is_own(load);
  });
}

// A store may have come ahead of a load of the element's old value.
Nest WithStoresLast(const Nest& nest) {
  NestBuilder builder(nest.loops);
  std::vector<Instruction> stores;
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode != Opcode::kStore) return builder.Add(std::move(copy));
    stores.push_back(std::move(copy));
    return kNone;
  });
  for (Instruction& store : stores) builder.Add(std::move(store));
  return std::move(builder).Finish(nest.nodes);
}

void Rename(Nest& nest, int from, int to) {
  for (Instruction& access : nest.body) {
    if (access.buffer == from) access.buffer = to;
  }
}

// For a buffer without gaps.
Nest CopyOf(const Buffer& buffer, int from, int to,
            const ScheduleContext& context) {
  const DType type = ComponentType(buffer.type.dtype);
  const int parts = ByteSize(buffer.type.dtype) / ByteSize(type);
  NestBuilder builder({{Product(buffer.type.shape) * parts}, 1});
  const Expr element = Expr::Variable(0);
  builder.Store(to, element, builder.Load(type, from, element));
  return NormalizeLoops(std::move(builder).Finish({}), context);
}

}  // namespace

std::vector<Hazard> FindHazards(const NestProgram& program) {
  if (program.states.empty()) return {};
  const auto readers = UsersOf(program, Opcode::kLoad);
  const auto writers = UsersOf(program, Opcode::kStore);
  std::vector<Hazard> hazards;
  for (const Versions& state : program.states) {
    for (size_t next = 1; next < state.buffers.size(); ++next) {
      const int old = state.buffers[next - 1];
      for (const int overwriter : writers[state.buffers[next]]) {
        for (const int writer : writers[old])
          hazards.push_back({writer, overwriter, true});
        for (const int reader : readers[old]) {
          if (reader != overwriter)
            hazards.push_back({reader, overwriter, false});
        }
      }
    }
  }
  return hazards;
}

void OrderOverwrites(NestProgram& program) {
  if (program.states.empty()) return;
  struct Waiting {
    int binding = 0;
    int others = 0;
    std::vector<Hazard> ahead_of;
  };
  std::vector<Waiting> waiting(program.nests.size());
  for (const Hazard& ordering : FindOrderings(program)) {
    Waiting& second = waiting[ordering.second];
    ++(ordering.is_binding ? second.binding : second.others);
    waiting[ordering.first].ahead_of.push_back(ordering);
  }
  // The nests that may run. Those that would cost a copy come last.
  std::set<std::pair<bool, int>> ready;
  for (int nest = 0; nest < std::ssize(waiting); ++nest) {
    if (waiting[nest].binding == 0)
      ready.emplace(waiting[nest].others > 0, nest);
  }
  std::vector<Nest> ordered;
  while (!ready.empty()) {
    const int nest = ready.extract(ready.begin()).value().second;
    ordered.push_back(std::move(program.nests[nest]));
    for (const auto& [first, later, is_binding] : waiting[nest].ahead_of) {
      Waiting& second = waiting[later];
      if (is_binding) {
        if (--second.binding == 0) ready.emplace(second.others > 0, later);
      } else if (--second.others == 0 && ready.erase({true, later}) > 0) {
        ready.emplace(false, later);
      }
    }
  }
  program.nests = std::move(ordered);
}

void MergeVersions(NestProgram& program, std::span<Refusal> refusals,
                   const ScheduleContext& context) {
  if (program.states.empty()) return;
  std::vector<Nest>& nests = program.nests;
  const auto readers = UsersOf(program, Opcode::kLoad);
  const auto writers = UsersOf(program, Opcode::kStore);
  std::multimap<int, Nest> copies;  // by the nest that each precedes
  for (const auto& [versions, output] : std::exchange(program.states, {})) {
    for (size_t i = 1; i < versions.size(); ++i) {
      const int old = versions[i - 1], next = versions[i];
      if (writers[next].empty()) continue;
      const int overwriter = writers[next].front();
      int copy = kNone;
      for (const int reader : readers[old]) {
        if (reader < overwriter) continue;
        if (reader == overwriter && CanRunInPlace(nests[reader], old, next)) {
          nests[reader] = WithStoresLast(nests[reader]);
          continue;
        }
        if (copy == kNone) {
          copy = program.AddTemporary(program.buffers[old].type);
          program.buffers[copy].strides = program.buffers[old].strides;
          copies.emplace(overwriter,
                         CopyOf(program.buffers[old], output, copy, context));
        }
        Rename(nests[reader], old, copy);
      }
    }
    for (const int version : versions) {
      for (const auto* users : {&readers, &writers}) {
        for (const int nest : (*users)[version])
          Rename(nests[nest], version, output);
      }
    }
  }

  std::vector<Nest> all;
  std::vector<int> positions;
  for (Nest& nest : nests) {
    while (auto copy = copies.extract(std::ssize(positions)))
      all.push_back(std::move(copy.mapped()));
    positions.push_back(std::ssize(all));
    all.push_back(std::move(nest));
  }
  nests = std::move(all);
  for (Refusal& refusal : refusals) {
    refusal.first = positions[refusal.first];
    refusal.second = positions[refusal.second];
  }
}

}  // namespace ferrite
