#include "ferrite/ir/registry.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/verifier.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

TEST(RegistryTest, NamesAnOperatorThatIsRegisteredTwice) {
  Registry registry = StandardRegistry();
  ABSL_ASSERT_OK(registry.status());
  registry.AddComposite(*registry.Find("exp"));
  EXPECT_EQ(registry.status().message(),
            "the operator 'exp' is registered twice");
}

// The attributes of each operator in the tables of the manual, whose rows read
// "| `a`, `b` | x; axis=0, dtype? | ... |".
std::map<std::string, std::vector<std::string>> Documented() {
  std::map<std::string, std::vector<std::string>> operators;
  std::ifstream page("docs/operators.md");
  std::string line;
  while (std::getline(page, line) && line != "## Primitives") continue;
  while (std::getline(page, line)) {
    if (!absl::StartsWith(line, "| `")) continue;
    const std::vector<std::string> cells = absl::StrSplit(line, '|');
    const std::pair<std::string, std::string> arguments =
        absl::StrSplit(cells[2], ';');
    std::vector<std::string> attributes;
    for (const std::string_view word :
         absl::StrSplit(arguments.second, ' ', absl::SkipEmpty())) {
      if (word[0] == '-') continue;  // the rest of a default list
      attributes.emplace_back(word.substr(0, word.find_first_of("=?,")));
    }
    for (const std::string_view name :
         absl::StrSplit(cells[1], absl::ByAnyChar("`, "), absl::SkipEmpty())) {
      operators.emplace(name, attributes);
    }
  }
  return operators;
}

TEST(RegistryTest, TheManualListsEveryOperatorWithItsAttributesInOrder) {
  auto documented = Documented();
  for (const auto& [name, op] : StandardRegistry().operators()) {
    const auto entry = documented.extract(std::string(name));
    ASSERT_FALSE(entry.empty()) << name << " is not in the manual";
    EXPECT_THAT(entry.mapped(),
                testing::ElementsAreArray(FindSignature(name)->attributes))
        << name;
  }
  EXPECT_THAT(documented, testing::IsEmpty());
}

// Arguments of the right kinds, with no regard for what makes sense.
class Arguments {
 public:
  Operand AnyOperand(Builder& builder, int position) {
    switch (Below(12)) {
      case 0:
        return AnySize();
      case 1:
        return 0.5;
      default:
        Shape shape(Below(4));
        for (Expr& extent : shape) extent = Pick<Expr>({0, 1, 2, 2, 2, n_, n_});
        return builder.Input(absl::StrCat("x", position), {AnyType(), shape});
    }
  }

  Attributes AnyAttributes(const Operator& op) {
    Attributes attributes;
    const int rarity = Pick<int>({2, 2, 8});
    for (const Parameter& parameter : op.parameters) {
      const bool needed = !parameter.default_value && !parameter.may_be_absent;
      if (needed || Below(rarity) == 0) {
        attributes.emplace(parameter.name, AnyAttribute(parameter.kind));
      }
    }
    return attributes;
  }

  int Below(int limit) { return random_() % limit; }

 private:
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  DType AnyType() {
    using enum DType;
    return Pick<DType>(
        {kBool, kU8, kI64, kI64, kU64, kF16, kBF16, kF32, kF64, kF8E5M2, kC64});
  }

  Expr AnySize() {
    using Limits = std::numeric_limits<int64_t>;
    if (Below(12) == 0) return Pick<Expr>({Limits::min(), Limits::max()});
    return Pick<Expr>({-2, -1, 0, 0, 1, 1, 2, n_});
  }

  Attribute AnyAttribute(Parameter::Kind kind) {
    if (kind == Parameter::kType) return AnyType();
    if (kind == Parameter::kFunction) return std::string("f");
    if (kind == Parameter::kTensorTypes) {
      return std::vector<TensorType>(Below(3), {AnyType(), {AnySize()}});
    }
    if (kind == Parameter::kCombiner)
      return ScalarFunction::Of(PointwiseOp::kMax, AnyType());
    if (kind == Parameter::kBool) return Below(2) == 0;
    if (kind == Parameter::kScalar && Below(2) == 0) return -0.5;
    if (kind != Parameter::kInts && kind != Parameter::kSizes) return AnySize();
    std::vector<Expr> list(Below(3));
    for (Expr& element : list) element = AnySize();
    return list;
  }

  Expr n_ = Expr::Symbol("n");
  std::mt19937 random_{1};
};

TEST(RegistryTest, WhateverAnOperatorAcceptsGoesThroughThePasses) {
  Arguments arguments;
  for (const auto& [name, op] : StandardRegistry().operators()) {
    int accepted = 0;
    for (int trial = 0; trial < 5000 && accepted < 12; ++trial) {
      Builder builder("f");
      builder.Size("n");
      std::vector<Operand> operands(
          std::min(op.min_operands + arguments.Below(3), op.max_operands));
      for (size_t i = 0; i < operands.size(); ++i) {
        // Some operators accept only operands that are much alike.
        operands[i] = i > 0 && trial % 2 == 1
                          ? operands[0]
                          : arguments.AnyOperand(builder, i);
      }
      for (const Value result :
           builder.Apply(name, operands, arguments.AnyAttributes(op))) {
        builder.Output("y", result);
      }
      const auto graph = std::move(builder).Build();
      if (!graph.ok()) continue;
      ++accepted;
      const auto prepared = Prepare(*graph);
      EXPECT_EQ(
          (prepared.ok() ? Verify(*prepared) : prepared.status()).message(), "")
          << name;
    }
    // Chance does not make a subgraph, or boxes. //tests:control_test has
    // those.
    const bool is_beyond_chance =
        name == "non_max_suppression" ||
        std::ranges::count(op.parameters, Parameter::kGraph, &Parameter::kind) >
            0;
    EXPECT_TRUE(accepted > 0 || is_beyond_chance) << name;
  }
}

}  // namespace
}  // namespace ferrite
