"""Rules for repositories that use Ferrite. See docs/embedding.md and docs/testing.md."""

load("//tools/compile:library.bzl", _ferrite_library = "ferrite_library")
load("//tools/replay_test:replay_test.bzl", _ferrite_replay_test = "ferrite_replay_test")

ferrite_library = _ferrite_library
ferrite_replay_test = _ferrite_replay_test
