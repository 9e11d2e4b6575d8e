load("//tools/bazel:rules.bzl", "ferrite_cc_library", "ferrite_cc_test")

package(default_visibility = ["//codegen_cpu:__subpackages__"])

filegroup(
    name = "headers",
    srcs = glob(
        ["*.h"],
        exclude = ["testing*"],
    ),
)

ferrite_cc_library(
    name = "support",
    hdrs = [":headers"],
    visibility = [
        "//codegen_cpu:__subpackages__",
        "//runtime/aot:__pkg__",
    ],
    deps = ["@highway//:hwy"],
)

ferrite_cc_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing.h"],
    deps = [
        "@googletest//:gtest_main",
        "@highway//:hwy",
    ],
)

ferrite_cc_test(
    name = "exact_ops_test",
    srcs = ["exact_ops_test.cc"],
    deps = [
        ":support",
        ":testing",
        "//ir:dtype",
        "//ir:ops",
        "//ir:scalar",
        "//ir/interpreter:node",
    ],
)

ferrite_cc_test(
    name = "indices_test",
    srcs = ["indices_test.cc"],
    deps = [":support"],
)

[
    ferrite_cc_test(
        name = name,
        srcs = [name + ".cc"],
        deps = [
            ":support",
            ":testing",
            "@abseil-cpp//absl/strings",
        ],
    )
    for name in [
        "math_test",
        "memory_test",
        "reduce_test",
    ]
]
