#include "ferrite/tools/text.h"

#include <string>
#include <string_view>

#include "gtest/gtest.h"

namespace ferrite::cli {
namespace {

TEST(TextTest, RoundsBeforeItChoosesAUnit) {
  EXPECT_EQ(FormatBytes(999'400), "999 kB");
  EXPECT_EQ(FormatBytes(999'600), "1 MB");
  EXPECT_EQ(FormatSeconds(45.64e-6), "45.6 us");
}

TEST(TextTest, EscapesMarkup) {
  EXPECT_EQ(EscapeXml("<a b=\"'\">&]]>\n"),
            "&lt;a b=&quot;&apos;&quot;&gt;&amp;]]&gt;&#10;");
}

TEST(TextTest, XmlKeepsOnlyTheCharactersThatItAllows) {
  const std::string valid = "a\u00E9\u20AC\U0001F600";
  EXPECT_EQ(EscapeXml(valid), valid);
  // A control character, a stray byte, an overlong form, a surrogate, a
  // non-character, one past the last, and a form that is cut short.
  for (const std::string_view bad :
       {"\x1B", "\x80", "\xC0\xBC", "\xED\xA0\x80", "\xEF\xBF\xBF",
        "\xF4\x90\x80\x80", "\xE2\x82"}) {
    std::string expected;
    while (expected.size() < 3 * bad.size()) expected += "\uFFFD";
    EXPECT_EQ(EscapeXml(bad), expected);
  }
}

}  // namespace
}  // namespace ferrite::cli
