// Finds the sizes in a small tensor that folding could not compute as a whole.
//
// Exporters join known extents and unknown ones in one shape, and they do
// arithmetic on extents in floats. Floats are exact while all is a small
// multiple of a power of two, and a quotient of such numbers still rounds to
// the right integer. So this follows each element as a ratio of sizes, and
// requires of the sizes that the floats are indeed exact.

#ifndef FERRITE_FRONTENDS_ONNX_DEDUCTION_H_
#define FERRITE_FRONTENDS_ONNX_DEDUCTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "ferrite/frontends/onnx/folding.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"

namespace ferrite::onnx {

struct Ratio {
  Expr numerator;
  Expr denominator = 1;     // positive
  bool is_rounded = false;  // the float is only the nearest to it
};

struct Element {
  std::optional<Expr> AsSize() const {
    return value && value->denominator == 1 ? std::optional(value->numerator)
                                            : std::nullopt;
  }

  std::optional<Ratio> value;
  // Without a value: the earliest tensor that has it, and where.
  Value source;
  int64_t position = 0;
};

class Deduction {
 public:
  // Both must outlive this.
  Deduction(Builder& builder, const std::map<Value, Known>& known)
      : builder_(builder), known_(known) {}

  // In row-major order. Precondition: `value` is small.
  std::vector<Element> ElementsOf(Value value);

  // Notes that `size` has been read from an element.
  void Learn(const Element& element, const Expr& size) {
    elements_[element.source][element.position].value = {size};
  }

 private:
  using Elements = std::vector<Element>;

  Elements Deduce(Value value);
  Elements Evaluate(const Graph& definition, const Node& node,
                    const std::vector<Elements>& earlier);
  std::optional<Ratio> Compute(PointwiseOp op, DType from, DType to,
                               const std::vector<Ratio>& x);
  std::optional<Ratio> Exactly(Ratio ratio, DType type);

  Builder& builder_;
  const std::map<Value, Known>& known_;
  std::map<Value, Elements> elements_;
};

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_DEDUCTION_H_
