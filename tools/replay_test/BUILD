load("//tools:defs.bzl", "ferrite_library")
load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

package(default_testonly = True)

# It is public for ferrite_replay_test to name.
ferrite_cc_library(
    name = "runner",
    srcs = [
        "checks.cc",
        "library_call.cc",
        "runner.cc",
    ],
    hdrs = [
        "checks.h",
        "library_call.h",
        "runner.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//frontends:model_file",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir/interpreter:layout",
        "//ir/interpreter:random_inputs",
        "//runtime:status",
        "//runtime/aot:library",
        "//runtime/aot:owned_call",
        "//runtime/dump",
        "//runtime/dump:verdict",
        "//runtime/jit:core_program",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)

ferrite_library(
    name = "lookup",
    src = "//tools/replay_test/testing:lookup.fir",
    isas = ["baseline"],
    sizes = {"n": 2},
)

ferrite_cc_test(
    name = "checks_test",
    srcs = ["checks_test.cc"],
    data = ["//tools/replay_test/testing:lookup.fir"],
    deps = [
        ":lookup",
        ":runner",
        "//ir:graph_file",
        "//ir:tensor",
        "//runtime/dump",
        "@abseil-cpp//absl/status",
    ],
)
