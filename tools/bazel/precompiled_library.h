// What a library's sources start with; see precompiled_header.bzl.

#ifndef FERRITE_TOOLS_BAZEL_PRECOMPILED_LIBRARY_H_
#define FERRITE_TOOLS_BAZEL_PRECOMPILED_LIBRARY_H_

#ifdef __cplusplus

// This guard leaves out the printing of durations, which nothing here uses. It
// brings in <format>, whose templates GCC would instantiate anew in each
// source.
#define _GLIBCXX_CHRONO_IO_H

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

#endif  // __cplusplus

#endif  // FERRITE_TOOLS_BAZEL_PRECOMPILED_LIBRARY_H_
