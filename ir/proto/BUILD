load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test", "ferrite_proto_library")

ferrite_cc_library(
    name = "serialize",
    srcs = [
        "deserialize.cc",
        "serialize.cc",
    ],
    hdrs = [
        "graph_proto.h",
        "serialize.h",
    ],
    implementation_deps = ["//ir:verifier"],
    visibility = ["//visibility:public"],
    deps = [
        ":container",
        ":expr_proto",
        ":graph_cc_proto",
        "//ir:builder",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:ops",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "@abseil-cpp//absl/functional:overload",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "container",
    srcs = ["container.cc"],
    hdrs = ["container.h"],
    visibility = ["//runtime/dump:__pkg__"],
    deps = [
        "@abseil-cpp//absl/crc:crc32c",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "expr_proto",
    srcs = ["expr_proto.cc"],
    hdrs = ["expr_proto.h"],
    deps = [
        ":container",
        ":graph_cc_proto",
        "//ir:expr",
        "//ir:status_macros",
        "@abseil-cpp//absl/status:statusor",
    ],
)

ferrite_proto_library(
    name = "graph_cc_proto",
    src = "graph.proto",
    visibility = ["//runtime/dump:__pkg__"],
)

exports_files(
    ["graph.proto"],
    visibility = ["//runtime/dump:__pkg__"],
)

ferrite_cc_test(
    name = "serialize_test",
    srcs = ["serialize_test.cc"],
    deps = [
        ":container",
        ":graph_cc_proto",
        ":serialize",
        "//ir:graph",
        "//ir/testing:random_program",
        "//ir/text:parser",
        "//ir/text:printer",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
    ],
)
