load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

ferrite_cc_library(
    name = "composites",
    srcs = [
        "activations.cc",
        "common.cc",
        "creation.cc",
        "lookups.cc",
        "math.cc",
        "normalization.cc",
        "pointwise.cc",
        "reductions.cc",
        "views.cc",
    ],
    hdrs = [
        "common.h",
        "composites.h",
    ],
    visibility = ["//ir:__pkg__"],
    deps = [
        "//ir:dtype",
        "//ir:emitter",
        "//ir:expr",
        "//ir:graph",
        "//ir:invalid",
        "//ir:operand",
        "//ir:operator",
        "//ir:ranges",
        "//ir:shape",
        "//ir:status_macros",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "composites_test",
    srcs = ["composites_test.cc"],
    deps = [
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:scalar",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:compare",
        "//ir/passes:pipeline",
        "//ir/text:parser",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
