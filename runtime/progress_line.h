// Tells a user at a terminal what a long wait is for.

#ifndef FERRITE_RUNTIME_PROGRESS_LINE_H_
#define FERRITE_RUNTIME_PROGRESS_LINE_H_

#include <optional>
#include <string>
#include <string_view>

namespace ferrite {

// One line of the standard error stream, which is rewritten in place and erased
// when this is destroyed. Nothing is written unless that stream is a terminal.
//
// The line belongs to one object at a time, in the whole process. Others, such
// as that of a compilation within a search, stay silent.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // It is cheap to repeat the same text.
  void Show(std::string_view text);

 private:
  std::optional<std::string> shown_;  // absent unless the line is this one's
};

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_PROGRESS_LINE_H_
