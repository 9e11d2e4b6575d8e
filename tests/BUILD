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
        "//ir:expr",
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
        "//scheduler:tuning",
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
    timeout = "long",
    srcs = ["examples_test.cc"],
    deps = [
        ":harness",
        "//ir:expr",
        "//ir:graph",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:compare",
        "//ir/interpreter:random_inputs",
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
    timeout = "long",
    srcs = ["graph_files_test.cc"],
    data = glob(["regressions/*.fir"]) + ["//testdata:graphs"],
    deps = [
        ":harness",
        "//ir:graph",
        "//ir:graph_file",
        "//ir:status_macros",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//runtime:compile_options",
        "//scheduler:options",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
    ],
)

ferrite_cc_test(
    name = "pointwise_test",
    size = "medium",
    timeout = "long",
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
    timeout = "long",
    srcs = ["random_test.cc"],
    deps = [
        ":harness",
        "//ir:expr",
        "//ir:status_macros",
        "//ir/interpreter",
        "//ir/passes:pipeline",
        "//ir/testing:bounds",
        "//ir/testing:random_program",
        "//ir/text:printer",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "//scheduler:options",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "sizes_test",
    srcs = ["sizes_test.cc"],
    deps = [
        ":harness",
        "//ir:expr",
        "//ir:graph",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//ir/text:parser",
        "//runtime:jit",
        "//scheduler:plan",
        "//scheduler:schedule",
        "@abseil-cpp//absl/status:status_matchers",
    ],
)

ferrite_cc_test(
    name = "functions_test",
    srcs = ["functions_test.cc"],
    deps = [
        ":harness",
        "//ir:graph",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/text:parser",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//runtime/core:abi",
        "//runtime/jit:backend",
        "//runtime/jit:executable",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
    ],
)

ferrite_cc_test(
    name = "strategies_test",
    size = "medium",
    srcs = ["strategies_test.cc"],
    deps = [
        ":cases",
        ":harness",
        "//ir:expr",
        "//ir:graph",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:compare",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//ir/text:parser",
        "//runtime:jit",
        "//scheduler:options",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "cases",
    testonly = True,
    srcs = ["cases.cc"],
    hdrs = ["cases.h"],
    deps = [
        ":harness",
        "//ir:expr",
        "//ir:graph",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//ir/text:parser",
        "//runtime:compile_options",
        "//runtime:jit",
        "//scheduler:options",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

ferrite_cc_test(
    name = "indexing_test",
    size = "medium",
    srcs = ["indexing_test.cc"],
    deps = [
        ":cases",
        ":harness",
        "//ir:graph",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//runtime:jit",
        "//scheduler:options",
        "@abseil-cpp//absl/status:status_matchers",
    ],
)

ferrite_cc_test(
    name = "types_test",
    size = "medium",
    srcs = ["types_test.cc"],
    deps = [
        ":cases",
        ":harness",
        "//ir:builder",
        "//ir:dtype",
        "//ir:graph",
        "//ir:tensor",
        "//ir/testing:random_program",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "launches_test",
    size = "medium",
    srcs = ["launches_test.cc"],
    deps = [
        ":cases",
        ":harness",
        "//ir:builder",
        "//ir:dtype",
        "//ir:graph",
        "//ir:tensor",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//runtime/cuda:cuda_context",
        "//runtime/jit:backend",
        "//runtime/jit:executable",
        "//scheduler:options",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "products_test",
    size = "medium",
    srcs = ["products_test.cc"],
    deps = [
        ":cases",
        ":harness",
        "//codegen_gpu/emulator",
        "//ir:graph",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:agreement",
        "//ir/interpreter:random_inputs",
        "//ir/testing:random_program",
        "//runtime:jit",
        "//scheduler:options",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
    ],
)

ferrite_cc_test(
    name = "frozen_files_test",
    srcs = ["frozen_files_test.cc"],
    data = ["//testdata:frozen"],
    deps = [
        "//ir:expr",
        "//ir:graph",
        "//ir:graph_file",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/text:parser",
        "//ir/text:printer",
        "//runtime:tuning_file",
        "//runtime/dump",
        "//scheduler:target",
        "//scheduler:tuning",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "limits_test",
    srcs = ["limits_test.cc"],
    deps = [
        "//ir/text:parser",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "sanitizer_test",
    srcs = ["sanitizer_test.cc"],
    deps = [
        "//ir/text:parser",
        "//runtime:jit",
    ],
)
