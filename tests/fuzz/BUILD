load("//tools/bazel:rules.bzl", "ferrite_cc_binary", "ferrite_cc_library", "ferrite_cc_test")

package(default_testonly = True)

ferrite_cc_library(
    name = "readers",
    srcs = ["readers.cc"],
    hdrs = ["readers.h"],
    deps = [
        "//frontends/onnx:import",
        "//ir:dtype",
        "//ir:file_io",
        "//ir:graph",
        "//ir:status_macros",
        "//ir:tensor",
        "//ir:verifier",
        "//ir/proto:serialize",
        "//ir/text:parser",
        "//ir/text:printer",
        "//runtime:tuning_file",
        "//runtime/dump",
        "//scheduler:tuning",
        "//tools:npy",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

ferrite_cc_library(
    name = "mutation",
    srcs = ["mutation.cc"],
    hdrs = ["mutation.h"],
    deps = [
        ":readers",
        "//ir:dtype",
        "//ir:operator",
        "//ir:registry",
        "@abseil-cpp//absl/crc:crc32c",
        "@abseil-cpp//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

ferrite_cc_library(
    name = "entry_points",
    srcs = ["fuzzer.cc"],
    deps = [
        ":mutation",
        ":readers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
    alwayslink = True,
)

# Links only as tests/fuzz/run builds it.
ferrite_cc_binary(
    name = "fuzzer",
    tags = ["manual"],
    deps = [":entry_points"],
)

ferrite_cc_test(
    name = "seeds_test",
    srcs = ["seeds_test.cc"],
    data = glob(["seeds/*"]) + [
        "//testdata:frozen",
        "//testdata:graphs",
    ],
    deps = [
        ":mutation",
        ":readers",
        "//ir:file_io",
        "@abseil-cpp//absl/status:status_matchers",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
