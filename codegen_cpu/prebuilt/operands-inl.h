// Interpreted callbacks, in the forms that templates take; see
// support/callbacks-inl.h.

#if defined(FERRITE_CODEGEN_CPU_PREBUILT_OPERANDS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_PREBUILT_OPERANDS_INL_H_
#undef FERRITE_CODEGEN_CPU_PREBUILT_OPERANDS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_PREBUILT_OPERANDS_INL_H_
#endif

#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/prebuilt/callback_runner.h"
#include "ferrite/codegen_cpu/prebuilt/element_types.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/template_call.h"
#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

using prebuilt::CallbackRunner;
using prebuilt::TemplateCall;

inline Extents ExtentsOf(const TemplateCall& call) {
  return {call.Extent(kBatchLoop), call.Extent(kMLoop), call.Extent(kNLoop),
          call.Extent(kKLoop)};
}

inline TileShape TileOf(const TemplateKernel& kernel) {
  return {kernel.tile().m, kernel.tile().n, kernel.tile().k};
}

// Its vectors have kParts.
template <bool kTransposed, int kParts = kPanel / kLanes>
struct Interpreted {
  static constexpr bool kIsTransposed = kTransposed;
  static constexpr bool kIsDirect = false;

  CallbackRunner* runner;
};

// A B or an epilogue, which is asked whether it is transposed.
struct EitherWay {
  static constexpr bool kIsDirect = false;

  CallbackRunner* runner;
};

// Calls `visit` with an Interpreted.
template <class Visit>
HWY_INLINE auto WithInterpreted(CallbackRunner* runner, const Visit& visit) {
  return runner->callback().transposed ? visit(Interpreted<true>{runner})
                                       : visit(Interpreted<false>{runner});
}

template <class T>
HWY_INLINE prebuilt::View ViewOf(const RowPort<T>& port, Run lanes) {
  constexpr int64_t kBytes = sizeof(Stored<T>);
  return {reinterpret_cast<std::byte*>(port.row + (lanes.begin - port.first)),
          port.pitch * kBytes, kLanes * kBytes};
}

// The ports of a callback that is given a row, or yields one, or both.
template <class T>
HWY_INLINE prebuilt::Ports PortsOf(const RowPort<T>& port, Run lanes) {
  prebuilt::Ports ports;
  ports[kWeightedMean] = ports[prebuilt::kYielded] = ViewOf(port, lanes);
  return ports;
}

template <bool kTransposed, class T>
HWY_INLINE void RunLines(Interpreted<kTransposed> callback, int64_t batch,
                         Run lines, Run lanes, const RowPort<T>& port) {
  callback.runner->RunLines(batch, lines, lanes, PortsOf(port, lanes));
}

// What an interpreted callback has yielded.
template <class T, int kParts>
struct HeldLines {
  // The spans are those of generated code, on which a dot's bits depend.
  template <class Port>
  HWY_INLINE void code(int64_t /*batch*/, int64_t line, int64_t begin,
                       int64_t end, const Port& port) const {
    const Stored<T>* const from = data + (line - first_line) * pitch - first;
    ForEachVector<kParts>(begin, end, [&](int64_t i, auto at) FERRITE_LAMBDA {
      port.Put(at, i, Load<T>(at, from + i));
    });
  }

  const Stored<T>* data;
  int64_t pitch, first_line, first;
};

template <class T, bool kTransposed, int kParts>
HWY_INLINE HeldLines<T, kParts> Hold(Interpreted<kTransposed, kParts> callback,
                                     int64_t batch, Run lines, Run lanes) {
  const prebuilt::View view = callback.runner->Hold(batch, lines, lanes);
  return {reinterpret_cast<const Stored<T>*>(view.data),
          view.pitch / int64_t{sizeof(Stored<T>)}, lines.begin, lanes.begin};
}

template <class T>
HWY_INLINE void RunLines(Interpreted<true> callback, int64_t batch, Run lines,
                         Run lanes, const PanelPort<T>& port) {
  for (int64_t top = lines.begin; top < lines.end; top += kPanel) {
    const Run some = Run::Piece(top, kPanel, lines.end);
    const auto held = Hold<T>(callback, batch, some, lanes);
    for (int64_t i = some.begin; i < some.end; ++i)
      held.code(batch, i, lanes.begin, lanes.end, port.Line(i - lines.begin));
  }
}

template <class T>
HWY_NOINLINE Matrix<const Stored<T>> TakePanels(EitherWay b, int64_t batch,
                                                Run columns, Run depth,
                                                Stored<T>* room,
                                                Stored<T>* spare) {
  return WithInterpreted(b.runner, [&](auto callback) FERRITE_LAMBDA {
    return TakePanels<T>(callback, batch, columns, depth, room, spare);
  });
}

template <class T>
HWY_NOINLINE void FinishStrip(EitherWay epilogue, int64_t batch, Run rows,
                              Run columns, Matrix<Stored<T>> sums,
                              Stored<T>* spare) {
  WithInterpreted(epilogue.runner, [&](auto callback) FERRITE_LAMBDA {
    FinishStrip<T>(callback, batch, rows, columns, sums, spare);
  });
}

// `runner` is null if there are none.
struct AnyZeroPoints {
  CallbackRunner* runner;
};

inline void TakeZeroPoints(AnyZeroPoints zero_points, int64_t batch, Run lanes,
                           int32_t* to) {
  if (zero_points.runner == nullptr)
    return TakeZeroPoints(NoZeroPoints(), batch, lanes, to);
  TakeZeroPoints(Interpreted<false>{zero_points.runner}, batch, lanes, to);
}

struct InterpretedIndex {
  int64_t operator()(int64_t batch, int64_t line, int64_t point) const {
    return runner->IndexOf(batch, line, point);
  }

  CallbackRunner* runner;
};

template <class E>
HWY_INLINE Direct<E, InterpretedIndex> DirectOf(CallbackRunner* runner) {
  return {reinterpret_cast<const E*>(runner->buffer()), {runner}};
}

// Calls `visit` with a B whose elements, if it is direct, are those of T.
template <class T, class Visit>
HWY_INLINE void WithPanels(CallbackRunner* b, const Visit& visit) {
  b->callback().direct ? visit(DirectOf<Stored<T>>(b)) : visit(EitherWay{b});
}

// Calls `visit` with the element type of bytes that are read directly.
template <class Visit>
HWY_INLINE void WithCode(const CallbackRunner* runner, const Visit& visit) {
  runner->loaded_type() == DType::kI8 ? visit(I8()) : visit(U8());
}

// Calls `visit` with a B whose steps are taken in pairs.
template <class Visit>
HWY_INLINE void WithPairedPanels(const TemplateCall& call, const Visit& visit) {
  CallbackRunner* const b = call[Role::kB];
  if (!b->callback().direct) return visit(EitherWay{b});
  WithCode(b, [&]<class Code>(Code) FERRITE_LAMBDA {
    visit(Centered{DirectOf<Stored<Code>>(b),
                   AnyZeroPoints{call[Role::kBZeroPoints]}});
  });
}

// Calls `visit(i, first)` with what FindLines gives for line i of `lines`.
template <class Visit>
HWY_INLINE void ForEachFirst(CallbackRunner& runner, int64_t batch, Run lines,
                             int64_t point, const Visit& visit) {
  for (int64_t top = 0; top < lines.size(); top += prebuilt::kMostEntries) {
    const Run some =
        Run::Piece(lines.begin + top, prebuilt::kMostEntries, lines.end);
    int64_t firsts[prebuilt::kMostEntries];
    runner.FindLines(batch, some, point, firsts);
    for (int64_t i = 0; i < some.size(); ++i) visit(top + i, firsts[i]);
  }
}

// As Runs. A whole strip's addresses are found together, so that what they have
// in common is computed once.
template <class E>
struct InterpretedRuns {
  using Element = E;
  static constexpr bool kIsDirect = true;
  int64_t length() const { return runner->callback().run; }

  template <class Visit>
  HWY_INLINE void ForEachLine(int64_t batch, Run lines, Run piece,
                              const Visit& visit) const {
    const E* const buffer = reinterpret_cast<const E*>(runner->buffer());
    ForEachFirst(*runner, batch, lines, piece.begin,
                 [&](int64_t i, int64_t first) FERRITE_LAMBDA {
                   visit(i, first == prebuilt::Access::kMaskedOff
                                ? nullptr
                                : buffer + first);
                 });
  }

  template <class Visit>
  HWY_INLINE void ForEachPiece(int64_t batch, Run lines, Run depth,
                               const Visit& visit) const {
    CutIntoRuns(depth, length(), [&](int64_t number, Run piece) FERRITE_LAMBDA {
      ForEachLine(batch, lines, piece,
                  [&](int64_t i, const E* address)
                      FERRITE_LAMBDA { visit(i, number, piece, address); });
    });
  }

  CallbackRunner* runner;
};

template <class Code>
HWY_INLINE auto CenteredRunsOf(const TemplateCall& call) {
  return Centered{InterpretedRuns<Stored<Code>>{call[Role::kA]},
                  AnyZeroPoints{call[Role::kAZeroPoints]}};
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
