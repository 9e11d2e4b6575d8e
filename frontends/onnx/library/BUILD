load("//tools:defs.bzl", "ferrite_library")
load("//tools/bazel:rules.bzl", "ferrite_cc_binary", "ferrite_cc_test")

# ferrite_library, on an ONNX model with external data.
package(default_testonly = True)

ferrite_cc_binary(
    name = "write_model",
    srcs = ["write_model.cc"],
    deps = [
        "//frontends/onnx:model",
        "//frontends/onnx:schema",
        "//frontends/onnx:testing",
        "//ir:file_io",
    ],
)

# In `srcs`, the writer shares the tests' libraries. As a tool it would have them
# built a second time.
genrule(
    name = "model",
    srcs = [":write_model"],
    outs = [
        "scale.onnx",
        "scale.weights",
    ],
    cmd = "$(execpath :write_model) $(OUTS)",
)

ferrite_library(
    name = "scale",
    src = "scale.onnx",
    external_data = ["scale.weights"],
    isas = ["baseline"],
)

ferrite_cc_test(
    name = "library_test",
    srcs = ["library_test.cc"],
    deps = [
        ":scale",
    ],
)
