load("@ferrite//tools:defs.bzl", "ferrite_library", "ferrite_replay_test")

# 1. Ferrite as a library: build a graph, and compile it as the program runs.
cc_test(
    name = "jit_test",
    size = "medium",
    srcs = ["jit_test.cc"],
    deps = [
        "@abseil-cpp//absl/status:statusor",
        "@ferrite//ir:builder",
        "@ferrite//ir:tensor",
        "@ferrite//ir/text:parser",
        "@ferrite//runtime:jit",
        "@ferrite//runtime:prepared_call",
        "@googletest//:gtest_main",
    ],
)

# 2. Ahead of time: the program links the kernels and a small runtime, no more.
ferrite_library(
    name = "rms_norm",
    src = "rms_norm.fir",
    namespace = "models",
    sizes = {"rows": 256},
)

cc_test(
    name = "library_test",
    size = "small",
    srcs = ["library_test.cc"],
    deps = [
        ":rms_norm",
        "@googletest//:gtest_main",
    ],
)

# 3. Hermetic tests: a recorded call and a graph, each of which must stay fused.
ferrite_replay_test(
    name = "replay_test",
    dumps = [
        "recorded.fird",
        "rms_norm.fir",
    ],
    isas = ["baseline"],
    kernels = 1,
    sizes = {"rms_norm.fir": {"rows": 1000}},
)
