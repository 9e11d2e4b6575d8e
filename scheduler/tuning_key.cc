#include "ferrite/scheduler/tuning_key.h"

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

std::string TuningKey(const Nest& nest, Device device) {
  Nest anonymous = nest;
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
  return absl::StrCat(device == Device::kCpu ? "cpu-" : "cuda-",
                      absl::Hex(hash, absl::kZeroPad16));
}

}  // namespace ferrite
