// Notes the first of a kernel's checks that fails.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_FAULTS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_FAULTS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_FAULTS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_FAULTS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

class Faults {
 public:
  // `lookup` receives the index and the extent, if the fault is a bad index.
  explicit Faults(int64_t* lookup) : lookup_(lookup) {}

  // Check `number` fails in the lanes that are in use and `failed`. One of a
  // lookup comes with the index and the extent of each axis.
  template <class Span, int N, class... Packs>
  HWY_INLINE void Check(Span at, int number, const Pack<Bool, N>& failed,
                        const Packs&... axes) {
    if (HWY_LIKELY(!Any(And(failed, InUse(at)))) || first_ != 0) return;
    first_ = number + 1;
    if constexpr (sizeof...(axes) > 0) {
      int64_t lanes[1 + sizeof...(axes)][kMostLanes];
      auto* row = lanes;
      Store(Padded(at), *row, Cast<I64>(Cast<I32>(failed)));
      (Store(Padded(at), *++row, Cast<I64>(axes)), ...);
      FindBadIndex(lanes, 1 + sizeof...(axes), lookup_);
    }
  }

  // One more than the number of that check, or 0.
  int32_t first() const { return first_; }

 private:
  static constexpr int kMostLanes = 4 * kLanes;

  __attribute__((cold)) static HWY_NOINLINE void FindBadIndex(
      const int64_t (*lanes)[kMostLanes], int rows, int64_t* lookup) {
    int lane = 0;
    while (lanes[0][lane] == 0) ++lane;
    for (int row = 1; row < rows; row += 2) {
      if (BlameIndex(lanes[row][lane], lanes[row + 1][lane], lookup)) return;
    }
  }

  int64_t* lookup_;
  int32_t first_ = 0;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_FAULTS_INL_H_
