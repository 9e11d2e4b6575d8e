load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test", "ferrite_embed")

package(default_visibility = [
    "//codegen_gpu:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

ferrite_cc_library(
    name = "generator",
    srcs = [
        "coordinates.cc",
        "fused_kernel.cc",
        "generator.cc",
        "layout.cc",
        "statement_speller.cc",
        "template_writer.cc",
    ],
    hdrs = [
        "coordinates.h",
        "fused_kernel.h",
        "generator.h",
        "layout.h",
        "statement_speller.h",
        "template_writer.h",
    ],
    deps = [
        "//codegen:source_writer",
        "//codegen:spelling",
        "//codegen:symbol",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:ops",
        "//ir:ranges",
        "//ir:shape",
        "//scheduler:gpu_limits",
        "//scheduler:gpu_template_tiling",
        "//scheduler:gpu_tiling",
        "//scheduler:instruction",
        "//scheduler:kernel",
        "//scheduler:plan",
        "//scheduler:slots",
        "//scheduler:sort_steps",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

ferrite_embed(
    name = "device_headers",
    srcs = glob(["device/*.h"]),
    function = "ferrite::gpu::DeviceHeaders",
)

ferrite_cc_test(
    name = "generator_test",
    size = "medium",
    srcs = ["generator_test.cc"],
    data = ["//testdata:graphs"],
    deps = [
        ":device_headers",
        ":generator",
        "//codegen_gpu/emulator",
        "//ir:graph_file",
        "//ir:status_macros",
        "//ir/interpreter:random_inputs",
        "//ir/testing:bounds",
        "//ir/testing:random_program",
        "//ir/text:parser",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//runtime/cuda:nvrtc",
        "//scheduler:schedule",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "math_test",
    srcs = ["math_test.cc"],
    deps = [
        "//codegen_gpu/emulator",
        "//ir:status_macros",
        "//ir/interpreter",
        "//ir/testing:edge_values",
        "//ir/text:parser",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//scheduler:schedule",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)
