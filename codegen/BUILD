load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

package(default_visibility = [
    "//codegen_cpu:__subpackages__",
    "//codegen_gpu:__subpackages__",
])

ferrite_cc_library(
    name = "source_writer",
    hdrs = ["source_writer.h"],
    visibility = [
        "//codegen_cpu:__subpackages__",
        "//codegen_gpu:__subpackages__",
        "//tools/compile:__pkg__",
    ],
    deps = ["@abseil-cpp//absl/strings"],
)

ferrite_cc_library(
    name = "spelling",
    srcs = ["spelling.cc"],
    hdrs = ["spelling.h"],
    deps = [
        "//ir:dtype",
        "//ir:expr",
        "//ir:ops",
        "//ir:ranges",
        "//ir:scalar",
        "//ir:scalar_function",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "symbol",
    srcs = ["symbol.cc"],
    hdrs = ["symbol.h"],
    deps = [
        "//scheduler:plan",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "spelling_test",
    srcs = ["spelling_test.cc"],
    deps = [
        ":spelling",
        "//ir:dtype",
        "//ir:expr",
        "//ir:ops",
        "//ir:ranges",
    ],
)

ferrite_cc_test(
    name = "symbol_test",
    srcs = ["symbol_test.cc"],
    deps = [
        ":symbol",
        "//ir/text:parser",
        "//scheduler:plan_testing",
        "//scheduler:schedule",
    ],
)
