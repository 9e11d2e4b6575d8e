#include "ferrite/codegen_cpu/isa.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hwy/targets.h"

namespace ferrite::cpu {

std::string_view Name(Isa isa) {
  switch (isa) {
    case Isa::kBaseline:
      return "baseline";
    case Isa::kAvx2:
      return "avx2";
    case Isa::kAvx512:
      return "avx512";
  }
  return "";
}

std::optional<Isa> IsaFromName(std::string_view name) {
  for (Isa isa : kAllIsas) {
    if (Name(isa) == name) return isa;
  }
  return std::nullopt;
}

int VectorBytes(Isa isa) {
  return isa == Isa::kAvx512 ? 64 : isa == Isa::kAvx2 ? 32 : 16;
}

bool HostSupports(Isa isa) {
  if (isa == Isa::kBaseline) return true;
  const auto target = isa == Isa::kAvx512 ? HWY_AVX3 : HWY_AVX2;
  return (hwy::SupportedTargets() & target) != 0;
}

Isa BestHostIsa() {
  Isa best = Isa::kBaseline;
  for (Isa isa : kAllIsas) {
    if (HostSupports(isa)) best = isa;
  }
  return best;
}

std::vector<std::string> CompilerFlags(Isa isa) {
  std::vector<std::string> flags = {
      "-std=c++20",
      "-O2",
      "-fPIC",
      "-fvisibility=hidden",
      "-fno-exceptions",
      "-fno-rtti",
      "-fno-stack-protector",
      // Kernels are vector code already, and fuse only what they mean to.
      "-fno-tree-vectorize",
      "-ffp-contract=off",
      "-fno-math-errno",
      // By default GCC keeps a pack of several registers in memory, and copies
      // it in narrower pieces, which stalls the loads that follow.
      "--param=sra-max-scalarization-size-Ospeed=2048",
      "-Wno-unused-command-line-argument",  // Clang's, of that
      "-DNDEBUG",
      "-DHWY_COMPILE_ONLY_STATIC",
      "-DHWY_NO_LIBCXX",
      // Without this, Highway takes the lack of -maes for an older processor.
      "-DHWY_DISABLE_PCLMUL_AES",
  };
  if (isa == Isa::kAvx2) flags.emplace_back("-march=haswell");
  if (isa == Isa::kAvx512) flags.emplace_back("-march=skylake-avx512");
  return flags;
}

}  // namespace ferrite::cpu
