load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test", "ferrite_embed")

package(default_visibility = [
    "//frontends:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

ferrite_cc_library(
    name = "isa",
    srcs = ["isa.cc"],
    hdrs = ["isa.h"],
    deps = ["@highway//:hwy"],
)

ferrite_embed(
    name = "kernel_headers",
    srcs = [
        "//codegen_cpu/support:headers",
        "@highway//:hwy",
    ],
    function = "ferrite::cpu::KernelHeaders",
)

ferrite_cc_library(
    name = "placement",
    srcs = ["placement.cc"],
    hdrs = ["placement.h"],
    visibility = ["//visibility:private"],
    deps = [
        "//scheduler:instruction",
        "//scheduler:kernel",
    ],
)

ferrite_cc_library(
    name = "scratch",
    srcs = ["scratch.cc"],
    hdrs = ["scratch.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":placement",
        "//ir:dtype",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "//scheduler:rounding",
    ],
)

ferrite_cc_library(
    name = "traffic",
    srcs = ["traffic.cc"],
    hdrs = ["traffic.h"],
    visibility = ["//visibility:private"],
    deps = [
        "//ir:dtype",
        "//ir:expr",
        "//ir:ops",
        "//scheduler:instruction",
        "//scheduler:kernel",
    ],
)

ferrite_cc_library(
    name = "statement_speller",
    srcs = ["statement_speller.cc"],
    hdrs = ["statement_speller.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":scratch",
        ":traffic",
        "//codegen:spelling",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:ops",
        "//ir:ranges",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "generator",
    srcs = [
        "generator.cc",
        "template_writer.cc",
    ],
    hdrs = [
        "generator.h",
        "template_writer.h",
    ],
    deps = [
        ":placement",
        ":scratch",
        ":statement_speller",
        ":traffic",
        "//codegen:source_writer",
        "//codegen:spelling",
        "//codegen:symbol",
        "//ir:dtype",
        "//ir:expr",
        "//ir:ops",
        "//scheduler:cpu_tiling",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "//scheduler:plan",
        "//scheduler:slots",
        "//scheduler:sort_steps",
        "//scheduler:target",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing.h"],
    visibility = ["//visibility:private"],
    deps = [
        "//ir/text:parser",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
    ],
)

ferrite_cc_test(
    name = "generator_test",
    size = "medium",
    srcs = ["generator_test.cc"],
    deps = [
        ":generator",
        ":isa",
        ":testing",
        "//ir/interpreter:random_inputs",
        "//ir/testing:bounds",
        "//ir/text:parser",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//scheduler:plan",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "isa_test",
    srcs = ["isa_test.cc"],
    deps = [
        ":isa",
        "@highway//:hwy",
    ],
)

ferrite_cc_test(
    name = "placement_test",
    srcs = ["placement_test.cc"],
    deps = [
        ":placement",
        ":testing",
        "//ir:ops",
        "//scheduler:instruction",
        "//scheduler:kernel",
    ],
)

ferrite_cc_test(
    name = "scratch_test",
    srcs = ["scratch_test.cc"],
    deps = [
        ":placement",
        ":scratch",
        ":testing",
        "//scheduler:kernel",
    ],
)

ferrite_cc_test(
    name = "traffic_test",
    srcs = ["traffic_test.cc"],
    deps = [
        ":testing",
        ":traffic",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "@abseil-cpp//absl/strings",
    ],
)
