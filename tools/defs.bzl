"""Rules for repositories that use Ferrite. See docs/embedding.md."""

load("//tools/compile:library.bzl", _ferrite_library = "ferrite_library")

ferrite_library = _ferrite_library
