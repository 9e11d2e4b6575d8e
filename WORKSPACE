workspace(name = "ferrite")

load("//tools/bazel:deps.bzl", "ferrite_deps", "ferrite_offline_stubs")

ferrite_offline_stubs()

ferrite_deps()
