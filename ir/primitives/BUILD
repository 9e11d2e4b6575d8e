load("//tools/bazel:rules.bzl", "ferrite_cc_library")

ferrite_cc_library(
    name = "primitives",
    srcs = [
        "compute.cc",
        "indexing.cc",
        "movement.cc",
        "within.cc",
    ],
    hdrs = [
        "primitives.h",
        "within.h",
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
        "//ir:ops",
        "//ir:ranges",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:status_macros",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
