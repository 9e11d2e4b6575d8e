#include "ferrite/codegen_cpu/prebuilt/callback_runner.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/codegen_cpu/choices.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/machine.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"
#include "ferrite/codegen_cpu/prebuilt/translator.h"
#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite::cpu::prebuilt {
namespace {

constexpr int kLineLoop = Callback::kVectorLoop - 1;

// The load that `callback` yields, if its elements lie evenly, and it does
// nothing else; or else null.
const Statement* PlainLoad(const Callback& callback, IndexProgram& indices) {
  const Statement* load = YieldedLoad(callback);
  return load != nullptr && callback.body.size() == 2 &&
                 !load->lane_stride.HasVariables() &&
                 !IsPiecewise(*load, Callback::kVectorLoop) &&
                 indices.AddIndex(load->index).table == kNone
             ? load
             : nullptr;
}

// Returns the values of its ports.
std::array<int, kYielded + 1> TranslateBody(const TemplateKernel& kernel,
                                            const Callback& callback,
                                            RoutineBuilder& builder) {
  std::array<int, kYielded + 1> ports;
  ports.fill(kNone);
  if (callback.direct) return ports;
  Translator translator(callback, kernel, builder);
  builder.StartSegment();
  for (int value = 0; value < std::ssize(callback.body); ++value) {
    const Statement& it = callback.body[value];
    if (it.opcode == Opcode::kGiven) {
      if (ports[it.bits] == kNone)
        ports[it.bits] =
            builder.Parameter(ByteSize(it.type), {true, it.gives_vector()});
      translator[value] = {ports[it.bits], it.type};
    } else if (it.opcode == Opcode::kYield) {
      ports[kYielded] = builder.Yield(
          translator.arithmetic().Exactly(translator[it.operands[0]]),
          YieldsScores(callback.role));
    } else {
      translator.Translate(value);
    }
  }
  return ports;
}

}  // namespace

CallbackRoutine TranslateCallback(const TemplateKernel& kernel,
                                  const Callback& callback, int64_t staged,
                                  Isa isa) {
  Blocking blocking = {{.loops = callback.loops.size(),
                        .line_loop = kLineLoop,
                        .vector_loop = Callback::kVectorLoop,
                        .lanes = callback.lanes}};
  if (!callback.direct) blocking = ChooseBlocking(callback, blocking.grid);
  RoutineBuilder builder(isa, blocking.grid, kernel.size_count,
                         blocking.points);
  const auto ports = TranslateBody(kernel, callback, builder);
  const Statement* load = callback.direct
                              ? ConvertedLoad(callback)
                              : PlainLoad(callback, builder.indices());
  Place place;
  Slot lane_stride = kNone;
  std::vector<Index> bounds;
  if (load != nullptr) {
    place = {.buffer = load->buffer,
             .bytes = ByteSize(load->type),
             .index = builder.indices().AddIndex(load->index)};
    if (!callback.direct)
      lane_stride = builder.indices().AddScalar(load->lane_stride);
  }
  if (callback.run > 0 && load->mask != kNone) {
    const std::vector<int> conjuncts = *BoundsOf(callback, load->mask);
    for (const int bound : conjuncts)
      bounds.push_back(builder.indices().AddIndex(callback.body[bound].index));
  }
  return {
      .callback = callback,
      .routine = std::move(builder).Finish(),
      .ports = ports,
      .has_equal_lines = std::ranges::none_of(
          callback.body,
          [](const Statement& it) { return it.index.HasVariable(kLineLoop); }),
      .is_constant = callback.body.size() == 2 &&
                     callback.body.front().opcode == Opcode::kConstant,
      .load = place,
      .lane_stride = lane_stride,
      .loaded_type = load == nullptr ? DType::kF32 : load->type,
      .bounds = std::move(bounds),
      .staging_bytes =
          RoundUp(staged * ByteSize(kernel.operand_type()), Arena::kAlignment)};
}

CallbackRunner::CallbackRunner(const CallbackRoutine& routine,
                               Invocation& invocation, Arena& arena)
    : routine_(routine),
      machine_(routine.routine, invocation, arena),
      staging_(arena.Take<std::byte>(routine.staging_bytes)) {}

void CallbackRunner::MoveTo(int64_t batch, Run lines, int64_t point) {
  Indices& indices = machine_.indices();
  indices.Set(0, batch);
  indices.Set(kLineLoop, lines.begin);
  indices.Set(Callback::kVectorLoop, point);
  machine_.SetLines(lines.size());
}

void CallbackRunner::RunLines(int64_t batch, Run lines, Run lanes,
                              const Ports& ports) {
  const Routine& routine = routine_.routine;
  const int most_lines = machine_.MostLines(lanes.size());
  for (int64_t line = 0; line < lines.size(); line += most_lines) {
    for (int64_t i = 0; i < lanes.size(); i += routine.block_points) {
      MoveTo(batch, Run::Piece(lines.begin + line, most_lines, lines.end),
             lanes.begin + i);
      machine_.SetPoints(
          std::min<int64_t>(lanes.size() - i, routine.block_points));
      for (size_t port = 0; port < ports.size(); ++port) {
        const int value = routine_.ports[port];
        if (value == kNone) continue;
        View view = ports[port];
        view.data = view.At(line, i, routine.values[value].bytes);
        machine_.Bind(value, view);
      }
      machine_.Run(0);
    }
  }
}

View CallbackRunner::FindLoaded(int64_t batch, int64_t line, int64_t point) {
  const Place& load = routine_.load;
  return {.data = machine_.BufferOf(load) +
                  IndexOf(batch, line, point) * load.bytes,
          .pitch = machine_.Evaluate(load.index.line_stride) * load.bytes,
          .step = routine_.routine.part_lanes * load.bytes};
}

View CallbackRunner::Hold(int64_t batch, Run lines, Run lanes) {
  if (routine_.load.buffer != kNone &&
      machine_.Evaluate(routine_.lane_stride) == 1)
    return FindLoaded(batch, lines.begin, lanes.begin);
  const Routine& routine = routine_.routine;
  const int64_t bytes = routine.values[routine_.ports[kYielded]].bytes;
  View held = {.data = staging_,
               .pitch = RoundUp(lanes.size(), kPanelWidth) * bytes,
               .step = routine.part_lanes * bytes};
  Ports ports;
  ports[kYielded] = held;
  if (routine_.has_equal_lines) {
    lines.end = lines.begin + 1;
    held.pitch = 0;
  }
  RunLines(batch, lines, lanes, ports);
  return held;
}

Elements CallbackRunner::HoldElements(int64_t batch, Run lines, Run lanes) {
  if (routine_.load.buffer != kNone) {
    const View loaded = FindLoaded(batch, lines.begin, lanes.begin);
    return {loaded.data, loaded.pitch,
            machine_.Evaluate(routine_.lane_stride) * routine_.load.bytes};
  }
  if (routine_.is_constant)
    return {routine_.routine.constants.front().bytes.data()};
  const View held = Hold(batch, lines, lanes);
  return {held.data, held.pitch,
          routine_.routine.values[routine_.ports[kYielded]].bytes};
}

int64_t CallbackRunner::IndexOf(int64_t batch, int64_t line, int64_t point) {
  int64_t index = 0;
  FindLines(batch, {line, line + 1}, point, &index);
  return index;
}

void CallbackRunner::FindLines(int64_t batch, Run lines, int64_t point,
                               int64_t* firsts) {
  MoveTo(batch, lines, point);
  Indices& indices = machine_.indices();
  indices.Update();
  const int count = lines.size();
  indices.Tabulate(routine_.load.index, count, firsts);
  for (const Index& bound : routine_.bounds)
    indices.MarkNegative(bound, count, Access::kMaskedOff, firsts);
}

}  // namespace ferrite::cpu::prebuilt
