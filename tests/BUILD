load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

package(default_testonly = True)

ferrite_cc_library(
    name = "harness",
    srcs = ["harness.cc"],
    hdrs = ["harness.h"],
    deps = [
        ":guarded_run",
        "//codegen_cpu:isa",
        "//codegen_gpu/emulator",
        "//ir:graph",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/testing:bounds",
        "//ir/testing:random_program",
        "//runtime:compile_options",
        "//runtime:environment",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//scheduler:options",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)

ferrite_cc_library(
    name = "guarded_run",
    srcs = ["guarded_run.cc"],
    hdrs = ["guarded_run.h"],
    deps = [
        "//ir:dtype",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:layout",
        "//ir/testing:random_program",
        "//runtime:jit",
        "//runtime/core:abi",
        "//runtime/jit:core_program",
        "//scheduler:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@dlpack",
    ],
)

ferrite_cc_test(
    name = "examples_test",
    size = "medium",
    srcs = ["examples_test.cc"],
    deps = [
        ":harness",
        "//ir:graph",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:compare",
        "//ir/testing:random_program",
        "//ir/text:parser",
        "//runtime:compile_options",
        "//runtime:jit",
        "//scheduler:options",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "graph_files_test",
    size = "medium",
    srcs = ["graph_files_test.cc"],
    data = ["//testdata:graphs"],
    deps = [
        ":harness",
        "//ir:graph",
        "//ir:graph_file",
        "//ir:status_macros",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//runtime:compile_options",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
    ],
)

ferrite_cc_test(
    name = "pointwise_test",
    size = "medium",
    srcs = ["pointwise_test.cc"],
    deps = [
        ":harness",
        "//ir:builder",
        "//ir:dtype",
        "//ir:graph",
        "//ir:ops",
        "//ir:scalar",
        "//ir:tensor",
        "//ir/interpreter:compare",
        "//ir/testing:edge_values",
        "//ir/testing:random_program",
        "//runtime:jit",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "random_test",
    size = "medium",
    srcs = ["random_test.cc"],
    deps = [
        ":harness",
        "//ir:status_macros",
        "//ir/testing:random_program",
        "//ir/text:printer",
        "//scheduler:options",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)
