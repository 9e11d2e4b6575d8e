// Finds the keys that a mask hides from some queries, before their scores are
// computed.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_BLOCK_MASK_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_BLOCK_MASK_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_BLOCK_MASK_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_BLOCK_MASK_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// A callback that yields -inf for hidden keys, and the same within each block
// of so many queries by so many keys.
template <class Code>
struct BlockMask {
  // From the first panel of `keys` that any of `rows` sees, to the last.
  HWY_INLINE Run Trim(int64_t batch, Run rows, Run keys) const {
    if (keys.size() <= 0) return keys;
    const int64_t step = block_keys % kPanel == 0 ? block_keys : kPanel;
    const auto& held = Hold<F32>(mask, batch, rows, keys);
    const auto is_seen = [&](int64_t key) FERRITE_LAMBDA {
      float scores[kPanel];
      const Whole<kPanel / kLanes> at;
      for (int64_t row = rows.begin; row < rows.end;
           row = (row / block_queries + 1) * block_queries) {
        Store(at, scores, Splat<F32>(-Limits<F32>::infinity()));
        held.code(batch, row, key, IndexMin(key + kPanel, keys.end),
                  RowPort<F32>{scores, key});
        if (Any(Eq(Load<F32>(at, scores), Splat<F32>(0)))) return true;
      }
      return false;
    };
    Run seen = keys;
    while (seen.size() > 0 && !is_seen(seen.begin))
      seen.begin = IndexMin((seen.begin / step + 1) * step, keys.end);
    while (seen.size() > 0) {
      const int64_t last = IndexMax((seen.end - 1) / step * step, seen.begin);
      if (is_seen(last)) break;
      seen.end = last;
    }
    return seen;
  }

  Code mask;
  int64_t block_queries, block_keys;
};
template <class Code>
BlockMask(Code, int64_t, int64_t) -> BlockMask<Code>;

struct NoMask {
  Run Trim(int64_t /*batch*/, Run /*rows*/, Run keys) const { return keys; }
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_BLOCK_MASK_INL_H_
