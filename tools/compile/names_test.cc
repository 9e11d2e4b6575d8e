#include "ferrite/tools/compile/names.h"

#include <string_view>
#include <utility>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::aot {
namespace {

using ::absl_testing::StatusIs;
using ::testing::HasSubstr;
using namespace std::string_view_literals;

using Case = std::pair<std::string_view, std::string_view>;

TEST(NamesTest, EscapesWhatCouldEndAStringOrAComment) {
  EXPECT_EQ(Literal("f32[n, 2*m] */"), R"("f32[n, 2*m] */")");
  EXPECT_EQ(Literal("\"\n\r\0?\xff"
                    "7\\"sv),
            R"("\042\012\015\000\077\3777\134")");
}

TEST(NamesTest, MakesIdentifiers) {
  for (const auto& [text, identifier] : {Case{"x", "x"},
                                         {"X", "X"},
                                         {"row_sum", "row_sum"},
                                         {"layer.0/weight", "layer_0_weight"},
                                         {"__Reserved__", "Reserved"},
                                         {"2d", "v2d"},
                                         {"", "unnamed"},
                                         {"\xce\xb1", "unnamed"},
                                         {"class", "class_"},
                                         {"errno", "errno_"},
                                         {"EOF", "EOF_"}}) {
    EXPECT_EQ(Identifier(text), identifier);
  }
}

TEST(NamesTest, KeepsIdentifiersApart) {
  Scope scope;
  for (const auto& [text, identifier] : {Case{"a.b", "a_b"},
                                         {"a_b_2", "a_b_2"},
                                         {"a/b", "a_b_3"},
                                         {"int", "int_"},
                                         {"int_", "int_2"}}) {
    EXPECT_EQ(scope.Declare(text), identifier);
  }
}

TEST(NamesTest, NamesTheClass) {
  for (const auto& [stem, name] : {Case{"rms_norm", "::a::b::RmsNorm"},
                                   {"GPT-2", "::a::b::Gpt2"},
                                   {"3d", "::a::b::V3d"},
                                   {"run", "::a::b::RunGraph"}}) {
    EXPECT_EQ(LibraryNames::Create(stem, "a::b")->QualifiedClass(), name);
  }
  EXPECT_EQ(LibraryNames::Create("f", "")->QualifiedClass(), "::F");
  EXPECT_NE(LibraryNames::Create("f", "a::b")->id,
            LibraryNames::Create("f", "a_b")->id);
}

TEST(NamesTest, RejectsNamesThatBuildToolsWouldInterpret) {
  for (const char* stem : {"", "../f", "a b", "$(f)", "-f", "a;b"}) {
    EXPECT_THAT(LibraryNames::Create(stem, ""),
                StatusIs(absl::StatusCode::kInvalidArgument,
                         HasSubstr("a library's name")));
  }
  for (const char* name_space : {"::a", "a::", "a:b", "a {", "1", "int"}) {
    EXPECT_THAT(
        LibraryNames::Create("f", name_space),
        StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr("a namespace")));
  }
}

}  // namespace
}  // namespace ferrite::aot
