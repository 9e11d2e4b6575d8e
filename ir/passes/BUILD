load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

ferrite_cc_library(
    name = "rewrite",
    srcs = ["rewrite.cc"],
    hdrs = ["rewrite.h"],
    visibility = ["//runtime/dump:__pkg__"],
    deps = [
        "//ir:builder",
        "//ir:graph",
        "//ir:status_macros",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_cc_library(
    name = "decompose",
    srcs = ["decompose.cc"],
    hdrs = ["decompose.h"],
    deps = [
        ":rewrite",
        "//ir:builder",
        "//ir:graph",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_cc_library(
    name = "widen",
    srcs = ["widen.cc"],
    hdrs = ["widen.h"],
    deps = [
        ":rewrite",
        "//ir:builder",
        "//ir:dtype",
        "//ir:graph",
        "//ir:ops",
        "//ir:shape",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_cc_library(
    name = "simplify",
    srcs = ["simplify.cc"],
    hdrs = ["simplify.h"],
    deps = [
        ":rewrite",
        "//ir:builder",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:operator",
        "//ir:ops",
        "//ir:scalar",
        "//ir:shape",
        "//ir:tensor",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_cc_library(
    name = "trim_scans",
    srcs = ["trim_scans.cc"],
    hdrs = ["trim_scans.h"],
    deps = [
        ":rewrite",
        "//ir:builder",
        "//ir:graph",
        "//ir:scalar_function",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_cc_library(
    name = "dead_code",
    srcs = ["dead_code.cc"],
    hdrs = ["dead_code.h"],
    visibility = ["//frontends/onnx:__pkg__"],
    deps = [
        "//ir:graph",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_cc_library(
    name = "pipeline",
    srcs = ["pipeline.cc"],
    hdrs = ["pipeline.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":dead_code",
        ":decompose",
        ":simplify",
        ":trim_scans",
        ":widen",
        "//ir:graph",
        "//ir:status_macros",
        "//ir:verifier",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "pipeline_test",
    srcs = ["pipeline_test.cc"],
    deps = [
        ":pipeline",
        "//ir:builder",
        "//ir:dtype",
        "//ir:graph",
        "//ir/text:parser",
        "//ir/text:printer",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
