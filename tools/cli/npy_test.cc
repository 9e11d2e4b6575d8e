#include "ferrite/tools/cli/npy.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using ::testing::HasSubstr;

std::string File(std::string_view descr, std::string_view order,
                 std::string_view shape, const std::string& data,
                 char version = 1) {
  const std::string header =
      absl::StrCat("{'descr': ", descr, ", 'fortran_order': ", order,
                   ", 'shape': ", shape, ", }\n");
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

// The type and elements, or the error.
std::string Read(const std::string& file, DType wanted = DType::kF32) {
  const auto tensor = ParseNpy(file, wanted);
  if (!tensor.ok()) return std::string(tensor.status().message());
  std::string text = ToString(tensor->type());
  for (int64_t i = 0; i < tensor->size(); ++i) {
    absl::StrAppend(&text, " ", FormatElement(*tensor, i));
  }
  return text;
}

TEST(NpyTest, WritesWhatNumpyDoes) {
  Tensor tensor = *Tensor::Zeros(DType::kI16, {2});
  tensor.Set(1, int64_t{258});
  EXPECT_EQ(*SerializeNpy(tensor),
            "\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': False, "
            "'shape': (2,), }"s +
                std::string(60, ' ') + "\n\0\0\2\1"s);
}

TEST(NpyTest, EveryTypeRoundTrips) {
  for (const DType type : kRealDTypes) {
    Tensor tensor = *Tensor::Zeros(type, {2, 3});
    tensor.Set(4, -2.5);
    EXPECT_EQ(*ParseNpy(*SerializeNpy(tensor), type), tensor) << Name(type);
  }
}

TEST(NpyTest, ReadsEveryLayoutAndVersion) {
  EXPECT_EQ(Read(File("'|u1'", "True", "(2, 3)", "\1\2\3\4\5\6")),
            "u8[2, 3] 1 3 5 2 4 6");
  EXPECT_EQ(Read(File("'>i2'", "False", "(1L,)", "\1\2", 2)), "i16[1] 258");
  EXPECT_EQ(Read(File("\"<f2\"", "False", "()", "\0\x3c"s, 3)), "f16[] 1");
  EXPECT_EQ(Read(File("'<f8'", "True", "(0, 7)", "")), "f64[0, 7]");
  EXPECT_EQ(Read(File("'<V2'", "False", "()", "\xc0\x3f"), DType::kBF16),
            "bf16[] 1.5");
}

TEST(NpyTest, NamesWhatIsWrong) {
  EXPECT_EQ(Read("PK\3\4"), "not a .npy file");
  EXPECT_EQ(Read(File("'<f4'", "False", "()", "1234", 4)),
            "unknown .npy version 4");
  EXPECT_EQ(Read(File("'|O'", "False", "()", "")),
            "elements of type '|O' are not supported");
  EXPECT_EQ(Read(File("'<f4'", "False", "(2,)", "1234")),
            "the file is cut short: it has 4 bytes for the elements of f32[2]");
  EXPECT_THAT(Read(File("'<f4'", "False", "()", "12345")),
              HasSubstr("runs on"));
  EXPECT_THAT(Read(File("'<f4'", "False", "(4611686018427387904, 4)", "")),
              HasSubstr("cut short"));
  for (const std::string& file :
       {File("[('a', '<f4')]", "False", "()", ""),
        File("'<f4'", "No", "()", ""), File("'<f4'", "False", "(-1,)", "")}) {
    EXPECT_THAT(Read(file), HasSubstr("does not describe a plain array"));
  }
}

TEST(NpyTest, RefusesEveryTruncation) {
  const std::string file = File("'<f4'", "False", "(2,)", "12345678");
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(ParseNpy(file.substr(0, size), DType::kF32).ok()) << size;
  }
}

}  // namespace
}  // namespace ferrite::cli
