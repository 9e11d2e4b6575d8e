#include "ferrite/tools/compile/names.h"

#include <algorithm>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace ferrite::aot {
namespace {

// Keywords, and the lower-case macros of the compiler and the C library.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch"
    " char char16_t char32_t char8_t class co_await co_return co_yield compl"
    " concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern"
    " false float for friend goto if inline int long mutable namespace new"
    " noexcept not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires return short signed sizeof static"
    " static_assert static_cast struct switch template this thread_local throw"
    " true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq"
    " errno i386 linux math_errhandling sched_priority stderr stdin stdout"
    " unix ";

// The generated class has or uses these, so it cannot be called so itself.
constexpr std::string_view kMembers =
    " CopyLayout Describe Inputs Library MakeCall Outputs Resolve Run"
    " Synchronize ";

bool IsListed(std::string_view word, std::string_view list) {
  return absl::StrContains(list, absl::StrCat(" ", word, " "));
}

bool LooksLikeMacro(std::string_view word) {
  return word.size() > 1 && std::ranges::none_of(word, absl::ascii_islower);
}

// The runs of letters and digits, of which the first starts with a letter.
std::vector<std::string> Words(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  std::vector<std::string> words =
      absl::StrSplit(spaced, ' ', absl::SkipEmpty());
  if (words.empty()) return {"unnamed"};
  if (absl::ascii_isdigit(words[0][0])) words[0].insert(0, "v");
  return words;
}

std::string ClassName(std::string_view stem) {
  std::string name;
  for (std::string& word : Words(stem)) {
    if (LooksLikeMacro(word)) absl::AsciiStrToLower(&word);
    word[0] = absl::ascii_toupper(word[0]);
    name += word;
  }
  return IsListed(name, kMembers) ? name + "Graph" : name;
}

}  // namespace

// A backslash could join a comment to the next line, and "??/" is a backslash
// to some compilers. An octal escape, unlike a hexadecimal one, has an end.
std::string Escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    if (absl::ascii_isprint(c) && c != '"' && c != '\\' && c != '?') {
      escaped += c;
    } else {
      absl::StrAppendFormat(&escaped, "\\%03o", c);
    }
  }
  return escaped;
}

std::string Literal(std::string_view text) {
  return absl::StrCat("\"", Escape(text), "\"");
}

std::string Identifier(std::string_view text) {
  const std::string name = absl::StrJoin(Words(text), "_");
  return IsListed(name, kReserved) || LooksLikeMacro(name) ? name + "_" : name;
}

std::string Scope::Declare(std::string_view text) {
  std::string name = Identifier(text);
  for (int number = 2; !taken_.insert(name).second; ++number) {
    name = Identifier(absl::StrCat(Identifier(text), "_", number));
  }
  return name;
}

absl::StatusOr<LibraryNames> LibraryNames::Create(std::string_view stem,
                                                  std::string_view name_space) {
  const auto is_safe = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-';
  };
  if (stem.empty() || stem[0] == '-' || !std::ranges::all_of(stem, is_safe)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a library's name is made of letters, digits, _ and inner -, unlike ",
        Literal(stem)));
  }
  LibraryNames names = {.stem = std::string(stem),
                        .name_space = std::string(name_space),
                        .class_name = ClassName(stem),
                        .id = "library_"};
  std::vector<std::string> path;
  if (!name_space.empty()) path = absl::StrSplit(name_space, "::");
  for (const std::string& part : path) {
    if (absl::StrJoin(Words(part), "_") != part || IsListed(part, kReserved)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "a namespace is like \"models\" or \"models::vision\", unlike ",
          Literal(name_space)));
    }
  }
  path.push_back(names.class_name);
  for (const std::string& part : path) {
    absl::StrAppend(&names.id, part.size(), part);
  }
  return names;
}

std::string LibraryNames::File(std::string_view suffix) const {
  return absl::StrCat(stem, suffix);
}

std::string LibraryNames::QualifiedClass() const {
  return absl::StrCat(name_space.empty() ? "" : "::", name_space,
                      "::", class_name);
}

}  // namespace ferrite::aot
