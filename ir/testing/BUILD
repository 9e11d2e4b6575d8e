load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

package(
    default_testonly = True,
    default_visibility = ["//:__subpackages__"],
)

ferrite_cc_library(
    name = "bounds",
    srcs = [
        "bounds.cc",
        "interval.cc",
        "pointwise_bounds.cc",
        "reduce_bounds.cc",
        "scan_bounds.cc",
    ],
    hdrs = [
        "bounds.h",
        "interval.h",
        "pointwise_bounds.h",
        "reduce_bounds.h",
        "scan_bounds.h",
    ],
    deps = [
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:ops",
        "//ir:scalar",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:compare",
        "//ir/interpreter:layout",
        "//ir/interpreter:node",
        "//ir/interpreter:walk",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "edge_values",
    srcs = ["edge_values.cc"],
    hdrs = ["edge_values.h"],
    deps = [
        "//ir:dtype",
        "//ir:scalar",
    ],
)

ferrite_cc_library(
    name = "random_program",
    srcs = [
        "movement_steps.cc",
        "pointwise_steps.cc",
        "product_steps.cc",
        "random_program.cc",
        "reduction_steps.cc",
        "sketch.cc",
    ],
    hdrs = [
        "random_program.h",
        "random_steps.h",
        "sketch.h",
    ],
    deps = [
        ":edge_values",
        "//ir:builder",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:operand",
        "//ir:ops",
        "//ir:scalar",
        "//ir:scalar_function",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:layout",
        "//ir/interpreter:random",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "bounds_test",
    srcs = ["bounds_test.cc"],
    deps = [
        ":bounds",
        "//ir:graph",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:compare",
        "//ir/interpreter:random_inputs",
        "//ir/text:parser",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "random_program_test",
    srcs = ["random_program_test.cc"],
    deps = [
        ":bounds",
        ":random_program",
        "//ir:dtype",
        "//ir:graph",
        "//ir:ops",
        "//ir/interpreter",
        "//ir/passes:pipeline",
        "//ir/text:parser",
        "//ir/text:printer",
        "@abseil-cpp//absl/status:status_matchers",
    ],
)
