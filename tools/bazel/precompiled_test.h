// What a test's sources start with; see precompiled_header.bzl.

#ifndef FERRITE_TOOLS_BAZEL_PRECOMPILED_TEST_H_
#define FERRITE_TOOLS_BAZEL_PRECOMPILED_TEST_H_

#ifdef __cplusplus

#include "ferrite/tools/bazel/precompiled_library.h"

// These come after it, as it sets a guard of the standard library.
#include <random>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#endif  // __cplusplus

#endif  // FERRITE_TOOLS_BAZEL_PRECOMPILED_TEST_H_
