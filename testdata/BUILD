# Sample graphs, one for each kind of fusion.
filegroup(
    name = "graphs",
    srcs = glob(["*.fir"]),
    visibility = ["//visibility:public"],
)
