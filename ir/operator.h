// What an operator is: a name, the arguments it takes, and a function that
// defines it. Primitives (primitives/) and composites (composites/) are both
// described this way, and share one Registry.

#ifndef FERRITE_IR_OPERATOR_H_
#define FERRITE_IR_OPERATOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

class Call;
struct Results;

// An attribute that an operator takes.
struct Parameter {
  enum Kind : uint8_t {
    kInt,          // a constant Expr
    kSize,         // any Expr
    kNumber,       // a double; an integer is converted
    kBool,         // a bool
    kScalar,       // an Expr, a double or a bool
    kType,         // a DType
    kInts,         // a list of kInt; a single one is made a list
    kSizes,        // likewise, of kSize
    kFunction,     // a name
    kTensorTypes,  // a list of one or more
    kCombiner,     // a ScalarFunction
    kGraph,        // a GraphRef
    kNewSizes,     // a list of symbols; a single one is made a list
  };

  static Parameter Optional(std::string_view name, Kind kind) {
    return {name, kind, std::nullopt, true};
  }

  // The attribute kDefines of control.h.
  static Parameter Defines() { return Optional("defines", kNewSizes); }

  std::string_view name;
  Kind kind;
  std::optional<Attribute> default_value = std::nullopt;
  bool may_be_absent = false;
};

// What is done to the operands before an operator's definition sees them.
enum class Promotion : uint8_t {
  kAsWritten,  // nothing
  kSeparate,   // weak scalars become tensors of rank 0
  kOwnTypes,  // likewise, but of their default types whatever the first operand
  kCommon,    // all get one type and one shape
  kFloat,     // as kCommon, with f32 in place of an integer type or bool
  kSelect,    // as kCommon, but the first operand keeps its type
};

struct Operator {
  // Emits the operator's nodes. A composite's definition may depend on its
  // attributes and the types of its operands, and on nothing else.
  using Definition = std::function<absl::StatusOr<Results>(Call&)>;

  std::string_view name;
  int min_operands;
  int max_operands;
  Promotion promotion;
  Definition define;
  std::vector<Parameter> parameters = {};
  bool is_composite = false;  // set by Registry
};

// Checks the arguments of a call of `op`, and returns the attributes with
// their defaults added and each in the form that its Parameter::Kind states.
absl::StatusOr<Attributes> BindArguments(const Operator& op, int operand_count,
                                         Attributes attributes);

// Compares floats by their bits: NaN equals itself, and 0.0 is not -0.0.
bool SameAttributes(const Attributes& a, const Attributes& b);

class Registry {
 public:
  // Adding a name twice is a mistake, which status() reports.
  void AddPrimitive(Operator op);
  void AddComposite(Operator op);

  // An operator refuses complex types unless it is named here: as one whose own
  // definition serves, or with another, which makes it a composite for them.
  void AllowComplex(std::string_view name);
  void DefineForComplex(std::string_view name, Operator::Definition define);

  // Null if there is no such operator.
  const Operator* Find(std::string_view name) const;
  const Operator* FindForComplex(std::string_view name) const;

  const std::map<std::string_view, Operator>& operators() const {
    return operators_;
  }
  const absl::Status& status() const { return status_; }

 private:
  void Add(Operator op);

  std::map<std::string_view, Operator> operators_;
  std::map<std::string_view, Operator> for_complex_;
  absl::Status status_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_OPERATOR_H_
