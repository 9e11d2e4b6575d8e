#include "ferrite/tools/text.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace ferrite::cli {
namespace {

// Three digits and a unit; each of `units` is 1000 times the one before.
std::string WithUnit(double amount, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= 1000;
  return absl::StrFormat("%.3g %s", amount, *unit);
}

bool XmlAllows(char32_t c) {
  return c == '\t' || c == '\n' || c == '\r' || (c >= 0x20 && c < 0xD800) ||
         (c >= 0xE000 && c <= 0xFFFD) || (c >= 0x10000 && c <= 0x10FFFF);
}

// The bytes in the first character, or 0 unless it is UTF-8 that XML allows.
size_t XmlCharacterLength(std::string_view text) {
  // For each length, the first character that has no shorter form.
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return XmlAllows(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t c = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    c = (c << 6) | (next & 0x3F);
  }
  return c >= kLeast[length] && XmlAllows(c) ? length : 0;
}

}  // namespace

std::string FormatBytes(int64_t bytes) {
  return WithUnit(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}

std::string FormatSeconds(double seconds) {
  return WithUnit(seconds * 1e9, {"ns", "us", "ms", "s"});
}

std::string FormatCount(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string EscapeXml(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = XmlCharacterLength(text);
    valid += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  // In an attribute, a parser would turn the last three into spaces.
  return absl::StrReplaceAll(valid, {{"&", "&amp;"},
                                     {"<", "&lt;"},
                                     {">", "&gt;"},
                                     {"\"", "&quot;"},
                                     {"'", "&apos;"},
                                     {"\t", "&#9;"},
                                     {"\n", "&#10;"},
                                     {"\r", "&#13;"}});
}

std::string FileStem(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string stem;
  while (!text.empty() && stem.size() < kLongest) {
    const std::string_view c =
        text.substr(0, std::max<size_t>(XmlCharacterLength(text), 1));
    // The controls of Latin-1 end before U+00A0.
    const bool is_kept =
        c.size() > 1 ? c >= "\u00A0"
                     : absl::ascii_isalnum(c[0]) || c == "." || c == "-";
    stem += is_kept ? c : "_";
    text.remove_prefix(c.size());
  }
  if (stem.empty() || stem[0] == '.' || stem[0] == '-') stem.insert(0, "_");
  return stem;
}

}  // namespace ferrite::cli
