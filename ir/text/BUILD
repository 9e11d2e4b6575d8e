load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

ferrite_cc_library(
    name = "parser",
    srcs = ["parser.cc"],
    hdrs = ["parser.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":expression_parser",
        ":infix",
        ":lexer",
        "//ir:builder",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:subgraph",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "printer",
    srcs = ["printer.cc"],
    hdrs = ["printer.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":lexer",
        ":literal",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:scalar",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:subgraph",
        "//ir:tensor",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/functional:overload",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "expression_parser",
    srcs = ["expression_parser.cc"],
    hdrs = ["expression_parser.h"],
    deps = [
        ":infix",
        ":lexer",
        ":literal",
        "//ir:builder",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:scalar",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/functional:overload",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "infix",
    srcs = ["infix.cc"],
    hdrs = ["infix.h"],
    deps = [
        "//ir:builder",
        "//ir:expr",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "literal",
    srcs = ["literal.cc"],
    hdrs = ["literal.h"],
    deps = [
        ":lexer",
        "//ir:dtype",
        "//ir:scalar",
        "//ir:status_macros",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "lexer",
    srcs = ["lexer.cc"],
    hdrs = ["lexer.h"],
    deps = [
        "//ir:dtype",
        "//ir:status_macros",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

ferrite_cc_test(
    name = "text_test",
    srcs = ["text_test.cc"],
    deps = [
        ":parser",
        ":printer",
        "//ir:builder",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:tensor",
        "//ir/proto:serialize",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
