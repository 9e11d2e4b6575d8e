load("//tools:defs.bzl", "ferrite_library")

# These need model.onnx, which download.py fetches, so wildcards leave them out.
ferrite_library(
    name = "minilm",
    src = "model.onnx",
    sizes = {
        "batch_size": 1,
        "sequence_length": 128,
    },
    tags = ["manual"],
)

cc_binary(
    name = "embed",
    srcs = ["embed.cc"],
    tags = ["manual"],
    deps = [":minilm"],
)

cc_binary(
    name = "measure",
    srcs = ["measure.cc"],
    tags = ["manual"],
    deps = [":minilm"],
)
