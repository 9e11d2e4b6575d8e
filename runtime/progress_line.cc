#include "ferrite/runtime/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace ferrite {
namespace {

constexpr std::string_view kErase = "\r\033[K";

std::atomic<bool> line_is_taken = false;

// A line that wraps cannot be erased.
size_t Room() {
  winsize window = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  return window.ws_col > 0 ? window.ws_col - 1 : std::string::npos;
}

}  // namespace

ProgressLine::~ProgressLine() {
  if (!shown_) return;
  absl::FPrintF(stderr, "%s", kErase);
  line_is_taken = false;
}

void ProgressLine::Show(std::string_view text) {
  if (shown_ == text) return;
  if (!shown_ && (isatty(STDERR_FILENO) == 0 || line_is_taken.exchange(true)))
    return;
  shown_ = text;
  absl::FPrintF(stderr, "%s%s", kErase,
                absl::StrCat("ferrite: ", text).substr(0, Room()));
}

}  // namespace ferrite
