// The instruction sets that CPU kernels are compiled for.

#ifndef FERRITE_CODEGEN_CPU_ISA_H_
#define FERRITE_CODEGEN_CPU_ISA_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferrite::cpu {

enum class Isa : uint8_t {
  kBaseline,  // the 128-bit vectors that every machine of its kind has
  kAvx2,      // Haswell, Zen and later
  kAvx512,    // Skylake-SP, Zen 4 and later
};

// From worst to best.
inline constexpr std::array kAllIsas = {Isa::kBaseline, Isa::kAvx2,
                                        Isa::kAvx512};

// "baseline", "avx2" or "avx512".
std::string_view Name(Isa isa);
std::optional<Isa> IsaFromName(std::string_view name);

// The width of a register, for Target::vector_bytes.
int VectorBytes(Isa isa);

bool HostSupports(Isa isa);
Isa BestHostIsa();

// The flags with which GCC or Clang must compile the prelude and the kernels:
// language, optimisation, floating-point rules and instruction set. The caller
// adds those for input, output and the include path. Kernels may call the C
// and maths libraries, and nothing else.
std::vector<std::string> CompilerFlags(Isa isa);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_ISA_H_
