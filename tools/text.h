// Quantities for people, and users' names for other programs.

#ifndef FERRITE_TOOLS_TEXT_H_
#define FERRITE_TOOLS_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace ferrite::cli {

// Such as "12.3 MB", "45.6 us" and "2 kernels".
std::string FormatBytes(int64_t bytes);
std::string FormatSeconds(double seconds);
std::string FormatCount(int64_t count, std::string_view noun);

// Any bytes, as the text of an XML element or of a quoted attribute. What XML
// cannot hold, such as most control characters and all that is not UTF-8,
// becomes U+FFFD.
std::string EscapeXml(std::string_view text);

// Any bytes, as a short name of a file that is not hidden and looks like no
// option. Of ASCII it keeps letters, digits, '.' and '-', and of the rest what
// is printable UTF-8. All else becomes '_'.
std::string FileStem(std::string_view text);

}  // namespace ferrite::cli

#endif  // FERRITE_TOOLS_TEXT_H_
