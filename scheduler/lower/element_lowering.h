// Turns "this element of that graph value" into instructions.
//
// Views become arithmetic on coordinates, padding and concatenation become
// masks, and a gather becomes a checked load. The recursion ends at values that
// are in memory.

#ifndef FERRITE_SCHEDULER_LOWER_ELEMENT_LOWERING_H_
#define FERRITE_SCHEDULER_LOWER_ELEMENT_LOWERING_H_

#include <span>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

class ElementLowering {
 public:
  using Coordinates = std::vector<Expr>;

  // `assigned` gives the position in `buffers` of each value that is in memory.
  ElementLowering(const Graph& graph, std::span<const Buffer> buffers,
                  const absl::flat_hash_map<Value, int>& assigned,
                  NestBuilder& builder);

  // From now on these nodes, which ascend, are computed even if they are in
  // memory.
  void Recompute(std::span<const int> nodes) { recomputed_ = nodes; }

  // The element of `value` at `at`. Where `mask` is false the coordinates may
  // be out of range: nothing is read or reported, and the result is arbitrary.
  int Element(Value value, Coordinates at, int mask = kNone);

  // The operands of the dot `node`, at a point of the shape that they stretch
  // to.
  Operands Factors(const Node& node, const Coordinates& at);

  // The same for the real (0) or imaginary (1) component of a complex value.
  int Component(Value value, int which, Coordinates at, int mask = kNone);

  // Where in its first operand a gather or a scatter finds the element `at` of
  // those that it picks. An index out of range is reported.
  struct Location {
    Coordinates at;
    int valid;  // `mask`, and all indices are in range
  };
  Location Locate(const Node& node, const Coordinates& at, int mask);

  // A coordinate whose value is the i64 `value`, which lies in [0, extent).
  Expr Gathered(int value, const Expr& extent);

  // These two take an index that may hold such coordinates. The load has yet to
  // be added.
  int IndexValue(const Expr& index);
  Instruction LoadOf(int buffer, const Expr& index, int mask);

  // The nodes that have been evaluated, ascending.
  std::vector<int> nodes() const;

 private:
  int Compute(const Node& node, const Coordinates& at, int mask);

  int Splat(const Node& node);
  int Scores(const Node& node, Coordinates at);
  int Pointwise(const Node& node, const Coordinates& at, int mask);
  int Pad(const Node& node, Coordinates at, int mask);
  int Concat(const Node& node, const Coordinates& at, int mask);

  // Counterparts of the builder's calls for indices that may hold gathered
  // coordinates.
  bool IsGathered(const Expr& index) const;
  bool IsWithin(const Coordinates& at, const Shape& shape) const;
  int NonNegative(const Expr& index);

  int InRange(const Expr& coordinate, const Expr& extent);
  // `details` are the further operands of the kCheck.
  void Report(Fault fault, const Node& node, int condition, int mask,
              Operands details = {});

  const Graph& graph_;
  std::span<const Buffer> buffers_;
  const absl::flat_hash_map<Value, int>& assigned_;
  std::span<const int> recomputed_;
  NestBuilder& builder_;

  // A coordinate that comes from data is a variable beyond the loops', so that
  // views compose with it as with any other.
  Ranges ranges_;
  std::vector<int> gathered_;  // the value of each such variable

  absl::flat_hash_map<std::tuple<Value, Coordinates, int>, int> elements_;
  absl::flat_hash_set<Expr> simple_;  // coordinates that have been simplified
  std::vector<int> nodes_;
};

// Where in its operand, of shape `source`, the view `node` has its element.
// Axes that a broadcast stretches keep their coordinates.
std::vector<Expr> ViewedCoordinates(const Node& node, const Shape& source,
                                    const std::vector<Expr>& at);

// True if the element at `at` changes along `loop`.
bool FollowsLoop(const Shape& shape, const std::vector<Expr>& at, int loop);

// True if `shape` has no elements whatever the sizes.
bool IsEmpty(std::span<const Expr> shape);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_ELEMENT_LOWERING_H_
