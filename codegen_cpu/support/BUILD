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
    deps = ["@highway//:hwy"],
)
