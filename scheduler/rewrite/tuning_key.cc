#include "ferrite/scheduler/rewrite/tuning_key.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

namespace {

// What a check tells of a fault does not bear on tuning.
Nest WithBareChecks(const Nest& nest) {
  if (std::ranges::count(nest.body, Opcode::kCheck, &Instruction::opcode) == 0)
    return nest;
  Nest bare = nest;
  for (Instruction& instruction : bare.body) {
    if (instruction.opcode == Opcode::kCheck) instruction.operands.resize(1);
  }
  return WithoutDeadCode(std::move(bare));
}

}  // namespace

std::string TuningKey(const Nest& nest, Device device) {
  Nest anonymous = WithBareChecks(nest);
  absl::flat_hash_map<int, int> numbers;
  for (Instruction& instruction : anonymous.body) {
    if (instruction.is_access())
      instruction.buffer =
          numbers.try_emplace(instruction.buffer, numbers.size()).first->second;
  }
  // FNV-1a, which unlike Abseil's hash is the same in every process.
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : ToString(anonymous))
    hash = (hash ^ byte) * 0x100000001b3;
  return absl::StrCat(Name(device), "-", absl::Hex(hash, absl::kZeroPad16));
}

}  // namespace ferrite
