// A tensor program: typed, functional and closed, with symbolic sizes.
//
// Make one with Builder (builder.h), or read one from a file (graph_file.h).
// A Graph is plain data; Verify (verifier.h) checks all that is stated here.

#ifndef FERRITE_IR_GRAPH_H_
#define FERRITE_IR_GRAPH_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

class Tensor;
struct Graph;

// One result of one node.
struct Value {
  friend auto operator<=>(const Value&, const Value&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Value& value) {
    return H::combine(std::move(state), value.node, value.result);
  }

  int node = -1;
  int result = 0;
};

// A branch, or the body of a loop. It sees no tensor but its inputs, which like
// its outputs are row-major. Each of its Graph::sizes is the size of that name
// where the node stands.
using GraphRef = std::shared_ptr<const Graph>;

// An integer is a constant Expr, and a string names an outside function.
using Attribute =
    std::variant<Expr, double, bool, DType, std::vector<Expr>, std::string,
                 std::vector<TensorType>, ScalarFunction, GraphRef>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// What a node does, written as in the text form. In a node, axes are never
// negative and every attribute listed is present.
enum class Primitive : uint8_t {
  // One of Graph::inputs.
  kInput,
  // The elements of Node::data.
  kConstant,
  // splat(value, dtype, shape): every element is `value`, a bool, a float or a
  // size expression, cast to `dtype`. The float is kept as written, so that
  // widened arithmetic sees it at full precision, as in PyTorch.
  kSplat,
  // iota(shape, axis): each element is its i64 coordinate along `axis`.
  kIota,
  // Node::pointwise on operands of one shape. cast(x, dtype) and
  // bitcast(x, dtype) have an attribute.
  kPointwise,
  // reshape(x, shape): the same elements in row-major order.
  kReshape,
  // permute(x, axes): axis i of the result is axis `axes[i]` of x.
  kPermute,
  // broadcast(x, shape): x has the rank of `shape`, and each of its extents is
  // the same or the constant 1.
  kBroadcast,
  // window(x, start, step, shape): coordinate c along an axis reads x at
  // `start + step * c`. Steps are constants, and may be negative.
  kWindow,
  // strided(x, shape, strides, offset): coordinates c read the element of x at
  // position `offset + Dot(c, strides)` in row-major order.
  kStrided,
  // slide(x, axis, steps, kernel, stride, dilation): sliding windows, with an
  // entry in each list for each axis of x from `axis` on that they move along.
  // Those axes count `steps`, and the axes of the `kernel` come after all
  // others. Tap t of step c reads x at `stride * c + dilation * t`.
  kSlide,
  // pad(x, fill, before, after): x within a border of the rank-0 `fill`. A
  // negative amount crops.
  kPad,
  // concat(x..., axis): operands of one type and equal other extents.
  kConcat,
  // gather(x, indices..., axes, wrap): one integer tensor for each of `axes`,
  // which ascend, all of one shape. The result has that shape followed by the
  // other axes of x. With `wrap`, a negative index counts from the end. An
  // index out of range makes the call fail, if its element is needed.
  kGather,
  // scatter(x, values, indices..., axes, wrap): x, with `values` put where
  // gather(x, indices...) would take them from. Of several for one element, the
  // last stays. scatter_add and the like combine them all with the element by
  // Node::pointwise, in any order. An index out of range makes the call fail.
  kScatter,
  // sort_words(x, count): the `count` least of each row of the u64 x,
  // ascending. A row is the last axis.
  kSort,
  // complex(real, imag), real(z) and imag(z). All else that is done to a
  // complex value is a composite of these.
  kComplex,
  kReal,
  kImag,
  // reduce_sum(x, axes) and the like, by Node::combiner. The axes ascend, and
  // stay in the results with extent 1.
  kReduce,
  // dot(a, b, axes): the sum of a * b over `axes`, which ascend and stay with
  // extent 1. The operands have one type and one rank, and each stretches its
  // extents of 1 to the other's. The result is an AccumulatorType, in which the
  // products are summed in any order, and need not be rounded. With
  // reduced_precision, a product of floats may be off by one part in 1024.
  kDot,
  // softmax_dot(scores, values, axis), the core of attention: the dot along
  // `axis` of the values and the softmax of the scores, and then the two
  // results of reduce_softmax. The scores have the values' AccumulatorType. The
  // weights may be rounded to the values' type, before or after they are
  // divided by their total. passes/expand_attention.h spells it out.
  kSoftmaxDot,
  // scan(x..., axis, combine): operands of one shape, and a result like each.
  // Together, the results at a position along `axis` are the tuples of the
  // operands up to that position, combined in order but grouped in any way. So
  // `combine` must be associative, and need not commute.
  kScan,
  // call(x..., function, results): what an outside function makes of its
  // operands. It must depend on them alone, as equal calls may be made once and
  // unused ones never.
  kCall,
  // The last four are *control nodes*. Each lists in `defines` the *data sizes*
  // that get their values there, and that later nodes may use; see control.h.
  //
  // read_size(x, defines, typical?): the i64 x of rank 0, which is also the
  // value of one new size. The call fails if that is negative. `typical` is its
  // size hint.
  kReadSize,
  // if(condition, x..., then, else, defines): what one of two graphs makes of
  // x. Each extent in which their outputs differ is a new size.
  kIf,
  // for(x..., body, count, carried, defines): runs `body` `count` times. Its
  // first `carried` outputs are the next values of its first inputs, and the
  // other inputs stay as they are. The results are the last of those values,
  // and then each further output of all iterations, stacked along a new axis 0.
  //
  // The first new size is the number of iterations that have ended. The body's
  // other sizes that are unknown outside are extents of carried values, and may
  // change from one iteration to the next.
  kFor,
  // while(condition, x..., body, count?, carried, defines): likewise, but for
  // as long as a condition holds, which the body returns ahead of all else.
  kWhile,
  // An operator that is defined in terms of others; see composites/.
  kComposite,
};

struct Node {
  // Preconditions: the attribute exists, with a matching type.
  template <typename T>
  const T& Get(std::string_view key) const {
    return *std::get_if<T>(&attributes.find(key)->second);
  }
  int64_t GetInt(std::string_view key) const;
  std::vector<int> GetAxes(std::string_view key) const;

  Primitive primitive = Primitive::kInput;
  PointwiseOp pointwise = PointwiseOp::kCast;  // for kPointwise and kScatter
  Combiner combiner = Combiner::kSum;          // for kReduce
  std::string op;  // the operator's name in the text form
  std::vector<Value> operands;
  Attributes attributes;
  std::vector<TensorType> results;
  std::shared_ptr<const Tensor> data;  // for kConstant

  // What the user called the results, for printing and reports: any text, not
  // always unique. May be shorter than `results`.
  std::vector<std::string> names;
  // The composite that this node was expanded from, if any, such as "softmax".
  std::string origin;
  // What the user called the operation that passes turned into this node.
  std::string origin_name;
};

bool IsPointwise(const Node& node, PointwiseOp op);

// True for reshape, permute, broadcast, window and strided.
bool IsView(const Node& node);

// True for dot and softmax_dot.
bool IsContraction(const Node& node);

// Where the indices start among the operands of a gather or a scatter; for any
// other node, 0.
int FirstIndexOperand(const Node& node);

// True for a dot that has that attribute.
bool HasReducedPrecision(const Node& node);

// The shape to which both operands of a dot stretch.
Shape DotShape(const Shape& a, const Shape& b);

// f32 for narrower floats, i32 for narrower integers, and otherwise `dtype`.
DType AccumulatorType(DType dtype);

struct GraphInput {
  std::string name;
  Value value;
  // In elements, one for each axis and never negative. The input may overlap
  // itself or another.
  std::vector<Expr> strides;
  // What state holds before the first call, for those who allocate it; zeros if
  // null. An input that has one is row-major.
  std::shared_ptr<const Tensor> initial;
};

// An output lies in memory without gaps.
struct GraphOutput {
  std::string name;
  Value value;
  std::vector<int> order;  // every axis, from the outermost in memory
  // The position of the input whose memory a call may give it, if any. The two
  // have one type and one layout, and are *state*. Nodes still read the input's
  // old value, wherever they stand.
  std::optional<int> overwrites;
};

// A condition on sizes that could not be proved. Each call checks it as soon as
// they are known.
struct Requirement {
  Expr expr;
  bool is_equality = false;  // expr == 0, or else expr >= 0
  std::string reason;        // for the message when it fails
};

struct Graph {
  const TensorType& type(Value value) const {
    return nodes[value.node].results[value.result];
  }

  std::string name;
  // Those that a call binds, in order of first mention. Nodes define the rest.
  std::vector<std::string> sizes;
  std::vector<GraphInput> inputs;
  std::vector<Node> nodes;  // operands come before their users
  std::vector<GraphOutput> outputs;
  std::vector<Requirement> requirements;
};

// For each node, those that take any of its results. An output counts as a user
// that comes after all nodes.
std::vector<std::vector<int>> UsersOf(const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_IR_GRAPH_H_
