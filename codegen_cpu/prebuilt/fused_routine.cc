#include "ferrite/codegen_cpu/prebuilt/fused_routine.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/codegen_cpu/choices.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/placement.h"
#include "ferrite/codegen_cpu/prebuilt/arithmetic.h"
#include "ferrite/codegen_cpu/prebuilt/index_program.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/prebuilt/routine.h"
#include "ferrite/codegen_cpu/prebuilt/routine_builder.h"
#include "ferrite/codegen_cpu/prebuilt/scan_translator.h"
#include "ferrite/codegen_cpu/prebuilt/translator.h"
#include "ferrite/codegen_cpu/scratch.h"
#include "ferrite/codegen_cpu/traffic.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite::cpu::prebuilt {
namespace {

// Column-wise rows are taken side by side if they are no wider than this.
constexpr int64_t kNarrowColumns = 256;

// True for a kScan that no Accumulator serves.
bool IsGeneralScan(const Statement& statement) {
  return statement.opcode == Opcode::kScan && !IsRunningSum(statement) &&
         (statement.combine->AsOperation() != PointwiseOp::kAdd ||
          ByteSize(statement.type) < 4);
}

int PreferredLineLoop(const FusedKernel& kernel) {
  const Loops& loops = kernel.loops;
  const Tiling& tiling = kernel.tiling();
  if (tiling.cross_loop != kNone) return tiling.cross_loop;
  const int before = tiling.vector_loop - 1, last = loops.size() - 1;
  if (tiling.vector_loop == last || before == kNone)
    return tiling.vector_loop == last ? before : last;
  const auto extent = [&](int loop) {
    return loops.extents[loop].AsConstant().value_or(INT64_MAX);
  };
  return extent(tiling.vector_loop) <=
                     std::min(kNarrowColumns, tiling.vector_tile) &&
                 extent(before) > extent(last)
             ? before
             : last;
}

RoutineBuilder StartRoutine(const FusedKernel& kernel, Isa isa,
                            bool has_general_scan) {
  Grid grid = {.loops = kernel.loops.size(),
               .line_loop = PreferredLineLoop(kernel),
               .vector_loop = kernel.tiling().vector_loop,
               .lanes = kernel.tiling().lanes};
  if (has_general_scan ||
      std::ranges::any_of(kernel.loops.extents, [&](const Expr& extent) {
        return grid.line_loop != kNone && extent.HasVariable(grid.line_loop);
      }))
    grid.line_loop = kNone;
  const Blocking blocking = ChooseBlocking(kernel, grid);
  return {
      isa, blocking.grid, kernel.size_count,
      has_general_scan && kernel.is_row_wise() ? grid.lanes : blocking.points};
}

class FusedTranslator {
 public:
  FusedTranslator(const FusedKernel& kernel, Isa isa)
      : kernel_(kernel),
        tiling_(kernel.cpu_tiling()),
        has_general_scan_(std::ranges::any_of(kernel.body, IsGeneralScan)),
        builder_(StartRoutine(kernel, isa, has_general_scan_)),
        translator_(kernel, kernel, builder_),
        arithmetic_(translator_.arithmetic()) {}

  FusedRoutine Translate() && {
    std::vector<Slot> extents, tile_counts;
    for (const Expr& extent : kernel_.loops.extents)
      extents.push_back(builder_.indices().AddScalar(extent));
    for (const Expr& count : CountBlocks(kernel_.loops, tiling_))
      tile_counts.push_back(builder_.indices().AddScalar(count));
    const FusedRoutine::Stage strip_start = {
        .sweeps_lanes = true,
        .body = StartAccumulators(
            {.end = static_cast<int>(kernel_.body.size())}, Scope::kColumn)};
    const std::vector<StageNest> nests = PlaceStatements(kernel_);
    const std::vector<Prefetch> prefetches = ChoosePrefetches(kernel_);
    std::vector<FusedRoutine::Stage> stages;
    for (int stage = 0; stage < std::ssize(nests); ++stage)
      stages.push_back(TranslateStage(stage, nests[stage].loops, prefetches));
    return {.routine = std::move(builder_).Finish(),
            .extents = std::move(extents),
            .tile_counts = std::move(tile_counts),
            .transposed = std::move(transposed_),
            .stages = std::move(stages),
            .strip_start = strip_start,
            .takes_spans = has_general_scan_ && kernel_.is_row_wise()};
  }

 private:
  // What an array has an element for.
  struct Dimensions {
    LoopSet loops = 0;     // all the points of these, within a tile
    bool by_line = false;  // and each line of a block, if not among those
    bool by_lane = false;  // and each point of the vector loop
  };

  struct State {
    Accumulator accumulator;
    Place place;
    bool by_lane;
  };

  FusedRoutine::Stage TranslateStage(int number, std::vector<int> loops,
                                     const std::vector<Prefetch>& prefetches) {
    const Stage& stage = kernel_.stages[number];
    const bool has_lanes = std::erase(loops, tiling_.vector_loop) > 0;
    FusedRoutine::Stage translated = {
        .loops = std::move(loops),
        .sweeps_lanes = has_lanes && kernel_.is_row_wise(),
        .start = StartAccumulators(stage, Scope::kRow),
        .group_start = StartAccumulators(stage, Scope::kGroup)};
    translated.body = builder_.StartSegment();
    for (const Prefetch& prefetch : prefetches) {
      if (prefetch.stage == number && prefetch.offset == kNone) Add(prefetch);
    }
    for (int value = stage.begin; value < stage.end; ++value) Add(value);
    if (translated.group_start != kNone)
      translated.group_end = SaveGroupResults(stage);
    return translated;
  }

  void Add(const Prefetch& prefetch) {
    // What is ahead of a line must be ahead of its whole block.
    const Grid& grid = builder_.grid();
    const Index index = builder_.indices().AddIndex(
        prefetch.index.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
          if (leaf.kind != Atom::Kind::kVariable || leaf.id != grid.line_loop)
            return std::nullopt;
          return Expr::Variable(leaf.id) + grid[Grid::kLines] - 1;
        }));
    if (index.table != kNone) return;
    builder_.Prefetch(
        {.buffer = prefetch.buffer,
         .bytes = ByteSize(kernel_.arguments[prefetch.buffer].dtype),
         .index = index});
  }

  void Add(int value) {
    const Statement& it = kernel_.body[value];
    Typed& result = translator_[value];
    if (it.transposed) return AddTransposed(value);
    switch (it.opcode) {
      case Opcode::kKeep:
        result = translator_[it.operands[0]];
        kept_[value] =
            NewArray(ValueBytes(result.held),
                     {kernel_.loops.reduced_set(), LinesAreRows(), true});
        return builder_.Put(result.value, kept_[value]);
      case Opcode::kRecall:
        result = translator_[it.operands[0]];
        result.value = builder_.Find(kept_.at(it.operands[0]),
                                     ValueBytes(result.held), /*varies=*/true);
        return;
      case Opcode::kReduce:
        return Feed(value);
      case Opcode::kResult:
        result = IsGroupResult(it) ? FindGroupResult(it) : TakeResult(it);
        return;
      case Opcode::kScan:
        prefixes_[value] =
            IsGeneralScan(it)
                ? TranslateScan(kernel_, it, translator_, builder_)
                : std::vector{AddUp(value)};
        return;
      case Opcode::kPrefix:
        result = prefixes_.at(it.operands[0])[it.bits];
        return;
      default:
        translator_.Translate(
            value, Streams(kernel_, it) ? StreamsNow(kernel_, it) : 0);
    }
  }

  bool LinesAreRows() const {
    const int loop = builder_.grid().line_loop;
    return loop != kNone && !kernel_.loops.is_reduced(loop);
  }

  // The elements from one line of an array to the next, if it is not `by_line`.
  int64_t ArrayPitch(int bytes) const {
    int64_t points = PointsInBlock(kernel_, tiling_.vector_loop);
    if (!kernel_.is_row_wise())
      points = std::min<int64_t>(points, builder_.block_points());
    // An odd number of cache lines keeps lines in different sets.
    return (DivideUp(RoundUp(points, tiling_.lanes) * bytes, 64) | 1) * 64 /
           bytes;
  }

  Place NewArray(int bytes, Dimensions dimensions) {
    const Grid& grid = builder_.grid();
    const int along = tiling_.vector_loop;
    Expr index;
    int64_t count = 1;
    if (dimensions.by_lane) {
      if (kernel_.is_row_wise()) index = Expr::Variable(along);
      count = ArrayPitch(bytes);
    }
    if (dimensions.by_line && dimensions.by_lane) {
      index += grid[Grid::kLine] * tiling_.lanes *
               CeilDiv(kernel_.loops.extents[along], tiling_.lanes);
      count = std::max<int64_t>(count, builder_.block_points());
    } else if (dimensions.by_line) {
      index = grid[Grid::kLine];
      count = kMostEntries;
    }
    for (int loop = kernel_.loops.size() - 1; loop >= 0; --loop) {
      if (loop == along || (dimensions.loops & Only(loop)) == 0) continue;
      const Expr begin = kernel_.loops.is_reduced(loop) ? Expr()
                         : loop == tiling_.cross_loop ? grid[Grid::kCrossBegin]
                                                      : grid[Grid::kDepthBegin];
      index += (Expr::Variable(loop) - begin) * count;
      count *= PointsInBlock(kernel_, loop);
    }
    return builder_.InArray(builder_.AddArray(count * bytes), bytes, index);
  }

  void AddTransposed(int value) {
    const Statement& access = kernel_.body[value];
    const bool is_load = access.opcode == Opcode::kLoad;
    const int bytes = ByteSize(access.type), owner = OwnerOf(kernel_, value);
    if (owner == value) {
      kept_[value] =
          NewArray(bytes, {.loops = tiling_.crossed_set(), .by_lane = true});
      const int faster =
          access.across == tiling_.cross_loop ? kNone : tiling_.cross_loop;
      transposed_.push_back(
          {.primitive = FindTranspose(builder_.isa(), bytes, is_load),
           .is_inward = is_load,
           .in_buffer = {.buffer = access.buffer,
                         .bytes = bytes,
                         .index = {builder_.indices().AddScalar(access.index)}},
           .in_array = kept_[value],
           .pitch = builder_.indices().AddScalar(access.lane_stride),
           .array_pitch =
               ArrayPitch(bytes) *
               (faster == kNone ? 1 : PointsInBlock(kernel_, faster)),
           .across = access.across});
    }
    if (is_load) {
      translator_[value] = arithmetic_.FromStored(
          builder_.Find(kept_.at(owner), bytes, /*varies=*/true), access.type);
    } else {
      builder_.Put(arithmetic_.AsStored(translator_[access.operands[0]]),
                   kept_[value]);
    }
  }

  Accumulation AccumulationOf(const Statement& it) const {
    const bool has_narrow_positions =
        it.type == DType::kF32 && it.opcode == Opcode::kReduce &&
        it.operands.size() == 2 &&
        kernel_.body[it.operands[1]].type == DType::kI32;
    return {.type = ByteSize(it.type) < 4 ? DType::kI32 : it.type,
            .parts = kernel_.CombinesLanes(it)
                         ? tiling_.lanes / builder_.part_lanes()
                         : 0,
            .has_narrow_positions = has_narrow_positions,
            .ascending = it.ascending};
  }

  // Returns the segment that resets those of `scope`, or kNone.
  int StartAccumulators(const Stage& stage, Scope scope) {
    int segment = kNone;
    for (int value = stage.begin; value < stage.end; ++value) {
      const Statement& it = kernel_.body[value];
      if (!it.combines() || it.scope != scope || IsGeneralScan(it)) continue;
      if (segment == kNone) segment = builder_.StartSegment();
      const Accumulation how = AccumulationOf(it);
      const Accumulator accumulator =
          it.opcode == Opcode::kScan
              ? FindRunningSum(builder_.isa(), how)
              : FindReduction(builder_.isa(), it.combiner, how);
      const bool by_lane = how.parts == 0;
      const bool by_line = scope == Scope::kGroup
                               ? builder_.whole().per_line
                               : scope == Scope::kRow && LinesAreRows();
      states_[value] = {
          accumulator,
          NewArray(accumulator.bytes / (by_lane ? builder_.part_lanes() : 1),
                   {.by_line = by_line, .by_lane = by_lane}),
          by_lane};
      const int state = FindState(value);
      builder_.Add(Apply{accumulator.reset,
                         state,
                         {state, state, state},
                         builder_.ShapeOf(state)});
    }
    return segment;
  }

  int FindState(int value) {
    const State& state = states_.at(value);
    return builder_.Find(state.place, state.place.bytes, state.by_lane);
  }

  void Feed(int value) {
    const Statement& reduce = kernel_.body[value];
    const Accumulation how = AccumulationOf(reduce);
    const int input =
        arithmetic_.Convert(translator_[reduce.operands[0]], how.type).value;
    const int position =
        reduce.operands.size() == 1
            ? input
            : arithmetic_
                  .Convert(translator_[reduce.operands[1]], PositionType(how))
                  .value;
    builder_.Add(Apply{states_.at(value).accumulator.feed,
                       FindState(value),
                       {input, position, input},
                       builder_.whole()});
  }

  Typed AddUp(int value) {
    const Statement& scan = kernel_.body[value];
    const int input = translator_[scan.operands[0]].value,
              state = FindState(value);
    const int prefixes = builder_.Result(ByteSize(scan.type), builder_.whole());
    builder_.Add(Apply{states_.at(value).accumulator.feed,
                       prefixes,
                       {input, state, input},
                       builder_.whole()});
    return {prefixes, scan.type};
  }

  static DType PositionType(const Accumulation& how) {
    return how.has_narrow_positions ? DType::kI32 : DType::kI64;
  }

  Typed TakeResult(const Statement& result) {
    const Statement& reduce = kernel_.body[result.operands[0]];
    const Accumulation how = AccumulationOf(reduce);
    const bool is_position = IsArgCombiner(reduce.combiner) && result.bits == 1;
    const DType type = is_position ? PositionType(how) : how.type;
    Typed taken = {
        builder_.Compute(
            states_.at(result.operands[0]).accumulator.results[result.bits],
            ByteSize(type), {FindState(result.operands[0])}),
        type};
    // With no inputs, an extreme must be that of the narrow type.
    if (type != reduce.type && !is_position) {
      using enum Combiner;
      const Combiner combiner = reduce.combiner;
      if (combiner == kMax || combiner == kArgMax)
        taken = arithmetic_.Apply(
            PointwiseOp::kMax, taken,
            arithmetic_.Convert(
                arithmetic_.Number(Lowest(reduce.type), reduce.type), type));
      if (combiner == kMin || combiner == kArgMin)
        taken = arithmetic_.Apply(
            PointwiseOp::kMin, taken,
            arithmetic_.Convert(
                arithmetic_.Number(Highest(reduce.type), reduce.type), type));
    }
    return arithmetic_.Convert(taken, result.type);
  }

  // Each group leaves a whole part, so that it is a value as it lies.
  int SaveGroupResults(const Stage& stage) {
    const int segment = builder_.StartSegment();
    for (int value = stage.end; value < std::ssize(kernel_.body); ++value) {
      const Statement& result = kernel_.body[value];
      if (!IsGroupResult(result) || OwnerOf(kernel_, value) != value ||
          result.operands[0] < stage.begin || result.operands[0] >= stage.end)
        continue;
      kept_[value] = NewArray(ValueBytes(result.type) * builder_.part_lanes(),
                              {.loops = kernel_.loops.reduced_set()});
      builder_.Copy(TakeResult(result).value, FindGroupResult(result).value);
    }
    return segment;
  }

  Typed FindGroupResult(const Statement& result) {
    const int owner = OwnerOf(kernel_, &result - kernel_.body.data());
    return {builder_.Find(kept_.at(owner), ValueBytes(result.type),
                          /*varies=*/false),
            result.type};
  }

  const FusedKernel& kernel_;
  const CpuTiling& tiling_;
  const bool has_general_scan_;
  RoutineBuilder builder_;
  Translator translator_;
  Arithmetic& arithmetic_;
  // These three are by statement.
  std::map<int, Place> kept_;
  std::map<int, State> states_;
  std::map<int, std::vector<Typed>> prefixes_;
  std::vector<FusedRoutine::Transposed> transposed_;
};

}  // namespace

FusedRoutine TranslateFused(const FusedKernel& kernel, Isa isa) {
  return FusedTranslator(kernel, isa).Translate();
}

}  // namespace ferrite::cpu::prebuilt
