load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_embed")

package(default_testonly = True)

ferrite_embed(
    name = "host_headers",
    srcs = [
        "machine.h",
        "pipeline_machine.h",
        "thread.h",
    ],
    function = "ferrite::gpu::emulator::HostHeaders",
)

ferrite_cc_library(
    name = "emulator",
    srcs = [
        "emulator.cc",
        "grid.cc",
    ],
    hdrs = [
        "emulator.h",
        "grid.h",
        "thread.h",
    ],
    linkopts = ["-ldl"],
    visibility = [
        "//codegen_gpu:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":host_headers",
        "//codegen_gpu:device_headers",
        "//codegen_gpu:generator",
        "//ir:expr",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:layout",
        "//runtime/jit:cache",
        "//runtime/jit:cxx_compiler",
        "//runtime/jit:digest",
        "//scheduler:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
