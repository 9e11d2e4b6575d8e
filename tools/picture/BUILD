load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

ferrite_cc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
)

ferrite_cc_library(
    name = "diagram",
    srcs = ["diagram.cc"],
    hdrs = ["diagram.h"],
    deps = [
        "//ir:expr",
        "//ir:graph",
        "//ir:shape",
        "//runtime/dump:kernel_graph",
        "//scheduler:plan",
        "//tools:text",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "svg",
    srcs = ["svg.cc"],
    hdrs = ["svg.h"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":diagram",
        ":layout",
        "//ir:expr",
        "//ir:graph",
        "//scheduler:plan",
        "//tools:text",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

ferrite_cc_test(
    name = "layout_test",
    srcs = ["layout_test.cc"],
    deps = [":layout"],
)

ferrite_cc_test(
    name = "diagram_test",
    srcs = ["diagram_test.cc"],
    deps = [
        ":diagram",
        ":svg",
        "//ir/testing:random_program",
        "//ir/text:printer",
        "//scheduler:plan_testing",
        "//scheduler:schedule",
        "@abseil-cpp//absl/strings",
    ],
)
