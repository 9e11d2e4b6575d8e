load("//tools:defs.bzl", "ferrite_replay_test")

# Sample graphs, one for each kind of fusion.
GRAPHS = glob(["*.fir"])

filegroup(
    name = "graphs",
    srcs = GRAPHS,
    visibility = ["//:__subpackages__"],
)

# One file of each stored format, as version 1 wrote it. Never write them again:
# a new version of a format gets a new file.
filegroup(
    name = "frozen",
    srcs = glob(["frozen/*"]),
    visibility = ["//:__subpackages__"],
)

# Ragged, and small enough for the interpreter.
SIZES = {
    "add_transposed.fir": {
        "m": 131,
        "n": 300,
    },
    "bias_gelu.fir": {"rows": 9},
    "channel_moments.fir": {"batch": 17},
    "clip_by_norm.fir": {"rows": 130},
    "cross_entropy.fir": {
        "classes": 1003,
        "rows": 150,
    },
    "embedding_layer_norm.fir": {"batch": 9},
    "image_to_planar.fir": {"batch": 3},
    "masked_softmax.fir": {
        "batch": 2,
        "n": 77,
    },
    "residual_layer_norm.fir": {"rows": 33},
    "rms_norm.fir": {"rows": 17},
    "rotary.fir": {"tokens": 21},
    "row_statistics.fir": {
        "columns": 1003,
        "rows": 150,
    },
    "softmax.fir": {"rows": 17},
    "swiglu.fir": {
        "rows": 33,
        "width": 1003,
    },
}

# Each is one kernel, unless it reduces twice or is split over the machine.
KERNELS = {graph: 1 for graph in GRAPHS} | {
    "channel_moments.fir": 2,
    "clip_by_norm.fir": 3,
    "cross_entropy.fir": 2,
}

# //tests:graph_files_test runs the other instruction sets, through the JIT.
ferrite_replay_test(
    name = "cpu_test",
    dumps = GRAPHS,
    isas = ["avx2"],
    kernels = KERNELS,
    sizes = SIZES,
)

ferrite_replay_test(
    name = "cuda_test",
    architectures = ["sm_90"],
    device = "cuda",
    dumps = GRAPHS,
    kernels = KERNELS,
    sizes = SIZES,
)
