load("//tools:defs.bzl", "ferrite_library", "ferrite_replay_test")
load("//tools/bazel:rules.bzl", "ferrite_cc_binary", "ferrite_cc_library", "ferrite_cc_test")

# Generated libraries, used as a program would use them.
package(default_testonly = True)

ferrite_library(
    name = "classify",
    src = "classify.fir",
    namespace = "models",
    sizes = {"n": 65536},
)

ferrite_library(
    name = "classify_cuda",
    src = "classify.fir",
    architectures = ["sm_90"],
    device = "cuda",
    namespace = "models",
    sizes = {"n": 65536},
)

ferrite_library(
    name = "tiny",
    src = "tiny.fir",
    isas = [
        "avx2",
        "baseline",
    ],
)

ferrite_library(
    name = "outside",
    src = "outside.fir",
    isas = ["baseline"],
)

ferrite_library(
    name = "rare_types",
    src = "rare_types.fir",
    isas = ["baseline"],
    tuning = "rare_types.tuning",
)

ferrite_cc_library(
    name = "problem",
    hdrs = ["problem.h"],
)

ferrite_cc_test(
    name = "cpu_test",
    srcs = ["cpu_test.cc"],
    linkopts = ["-Wl,--wrap=posix_memalign"],
    deps = [
        ":classify",
        ":outside",
        ":problem",
        ":tiny",
        "//codegen_cpu:isa",
    ],
)

ferrite_cc_test(
    name = "cuda_test",
    srcs = ["cuda_test.cc"],
    linkopts = ["-pthread"],
    deps = [
        ":classify_cuda",
        ":problem",
        "//runtime/cuda:gpu",
    ],
)

STATIC = [
    "-static",
    "-s",
]

# It names its headers as it would in a folder from `ferrite compile`.
cc_binary(
    name = "example",
    srcs = [
        "example.cc",
        "problem.h",
    ],
    includes = ["."],
    linkopts = STATIC,
    tags = ["manual"],
    deps = [":classify"],
)

cc_binary(
    name = "empty",
    srcs = ["empty.cc"],
    linkopts = STATIC,
    tags = ["manual"],
)

sh_test(
    name = "size_test",
    size = "small",
    srcs = ["size_test.sh"],
    args = [
        "$(rootpath :example)",
        "$(rootpath :empty)",
    ],
    data = [
        ":empty",
        ":example",
    ],
    tags = ["static"],
)

[
    sh_test(
        name = library + "_benchmark_test",
        size = "small",
        srcs = ["benchmark_test.sh"],
        args = [
            "$(rootpath :%s_benchmark)" % library,
            library,
        ],
        data = [":%s_benchmark" % library],
    )
    for library in ("classify", "rare_types")
]

sh_test(
    name = "same_files_test",
    size = "small",
    srcs = ["same_files_test.sh"],
    args = [
        "$(rootpath //tools:ferrite)",
        "$(rootpaths //testdata:graphs)",
    ],
    data = [
        "//testdata:graphs",
        "//tools:ferrite",
    ],
)

# Many threads on one program under ThreadSanitizer, built from a folder by Make.
sh_test(
    name = "tsan_test",
    size = "medium",
    srcs = ["check_folder.sh"],
    args = ["tsan"],
    data = [
        "classify.fir",
        "example.cc",
        "problem.h",
        "//tools:ferrite",
    ],
    env = {"FERRITE": "$(rootpath //tools:ferrite)"},
)

ferrite_cc_binary(
    name = "call_benchmark",
    srcs = ["call_benchmark.cc"],
    deps = [
        ":tiny",
        "@google_benchmark//:benchmark",
        "@google_benchmark//:benchmark_main",
    ],
)

ferrite_replay_test(
    name = "templates_test",
    architectures = ["sm_90"],
    device = "cuda",
    dumps = ["self_attention.fir"],
    kernels = 2,
    sizes = {"batch": 3},
)
