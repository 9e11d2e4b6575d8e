load("//tools/bazel:rules.bzl", "ferrite_cc_binary", "ferrite_cc_library", "ferrite_cc_test")

ferrite_cc_binary(
    name = "ferrite",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [":command"],
)

ferrite_cc_library(
    name = "command",
    srcs = [
        "bench.cc",
        "command.cc",
        "compile.cc",
        "convert.cc",
        "explain.cc",
        "run.cc",
    ],
    hdrs = [
        "command.h",
        "subcommands.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        ":bench_report",
        ":command_line",
        ":job",
        ":npy",
        "//codegen_cpu:generator",
        "//codegen_gpu:generator",
        "//ir:dtype",
        "//ir:expr",
        "//ir:file_io",
        "//ir:graph",
        "//ir:graph_file",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter",
        "//ir/interpreter:compare",
        "//ir/interpreter:layout",
        "//ir/passes:pipeline",
        "//ir/text:printer",
        "//runtime:jit",
        "//runtime:prepared_call",
        "//scheduler:plan",
        "//scheduler:schedule",
        "//scheduler:target",
        "//tools/compile:folder",
        "//tools/compile:generator",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/time",
    ],
)

ferrite_cc_library(
    name = "bench_report",
    srcs = ["bench_report.cc"],
    hdrs = ["bench_report.h"],
    deps = [
        ":command_line",
        ":job",
        "//ir:expr",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

ferrite_cc_library(
    name = "command_line",
    srcs = ["command_line.cc"],
    hdrs = ["command_line.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

ferrite_cc_library(
    name = "job",
    srcs = ["job.cc"],
    hdrs = ["job.h"],
    deps = [
        ":command_line",
        ":npy",
        ":sizes",
        "//ir:dtype",
        "//ir:expr",
        "//ir:graph",
        "//ir:graph_file",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:random_inputs",
        "//runtime:compile_options",
        "//runtime:prepared_call",
        "//scheduler:target",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "npy",
    srcs = ["npy.cc"],
    hdrs = ["npy.h"],
    deps = [
        "//ir:dtype",
        "//ir:file_io",
        "//ir:shape",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:layout",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "sizes",
    srcs = ["sizes.cc"],
    hdrs = ["sizes.h"],
    deps = [
        "//ir:expr",
        "//ir:graph",
        "//ir:shape",
        "//scheduler:options",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "command_test",
    size = "medium",
    srcs = ["command_test.cc"],
    deps = [
        ":command",
        ":npy",
        "//ir:dtype",
        "//ir:file_io",
        "//ir:scalar",
        "//ir:tensor",
        "//ir/text:parser",
        "//runtime:jit",
        "//scheduler:target",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "compile_test",
    srcs = ["compile_test.cc"],
    deps = [
        ":command",
        "//ir:file_io",
        "//runtime/cuda:nvrtc",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_test(
    name = "npy_test",
    srcs = ["npy_test.cc"],
    deps = [
        ":npy",
        "//ir:dtype",
        "//ir:shape",
        "//ir:tensor",
        "//ir/interpreter:compare",
        "@abseil-cpp//absl/strings",
    ],
)
