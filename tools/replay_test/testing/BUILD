load("//tools:defs.bzl", "ferrite_replay_test")

# ferrite_replay_test as Bazel would run it, passing and failing.
package(default_testonly = True)

exports_files(
    ["lookup.fir"],
    visibility = ["//tools/replay_test:__pkg__"],
)

# `ferrite run lookup.fir --size n=5 --dump .` recorded the dump.
ferrite_replay_test(
    name = "passing",
    dumps = ["lookup.fird"],
    isas = ["baseline"],
    kernels = 1,
    tags = ["manual"],
)

ferrite_replay_test(
    name = "failing",
    atol = 0,
    dumps = ["inexact.fir"],
    isas = ["baseline"],
    kernels = 2,
    rtol = 0,
    sizes = {"n": 500},
    tags = ["manual"],
)

# The dump is from a CPU.
ferrite_replay_test(
    name = "cuda_test",
    architectures = ["sm_90"],
    device = "cuda",
    dumps = ["lookup.fird"],
    kernels = 1,
)

sh_test(
    name = "rule_test",
    size = "small",
    srcs = ["rule_test.sh"],
    args = [
        "$(rootpath :passing)",
        "$(rootpath :failing)",
    ],
    data = [
        ":failing",
        ":passing",
    ],
)

sh_test(
    name = "no_gpu_test",
    size = "small",
    srcs = ["no_gpu_test.sh"],
    args = ["$(rootpath :cuda_test)"],
    data = [":cuda_test"],
)
