workspace(name = "ferrite")

load("//tools/bazel:offline_deps.bzl", "ferrite_offline_deps")

ferrite_offline_deps()
