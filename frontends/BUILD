load("//tools/bazel:rules.bzl", "ferrite_cc_library")

ferrite_cc_library(
    name = "model_file",
    srcs = ["model_file.cc"],
    hdrs = ["model_file.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//frontends/onnx:import",
        "//ir:graph",
        "//ir:graph_file",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
