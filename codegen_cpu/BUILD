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
        "@highway//:headers",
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
    ],
)

ferrite_cc_library(
    name = "statement_speller",
    srcs = ["statement_speller.cc"],
    hdrs = ["statement_speller.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":scratch",
        "//codegen:spelling",
        "//ir:dtype",
        "//ir:expr",
        "//ir:ranges",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "generator",
    srcs = ["generator.cc"],
    hdrs = ["generator.h"],
    deps = [
        ":placement",
        ":scratch",
        ":statement_speller",
        "//codegen:source_writer",
        "//codegen:spelling",
        "//ir:expr",
        "//scheduler:cpu_tiling",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "//scheduler:plan",
        "//scheduler:target",
        "@abseil-cpp//absl/strings",
    ],
)
