"""Ferrite's dependencies, taken from the environment that ./bazelw creates.

Labels are those of the upstream projects, so these stand in for ferrite_deps.
"""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
load("//third_party:abseil.bzl", "abseil_alias_packages")
load(":cuda.bzl", "cuda_repository")

def _prefix_repository_impl(ctx):
    prefix = ctx.getenv(ctx.attr.variable)
    if not prefix:
        fail(ctx.attr.variable + " is not set: run Bazel through Ferrite's ./bazelw")
    for link in ctx.attr.links:
        if link.endswith("*"):
            folder, _, stem = link[:-1].rpartition("/")
            for entry in ctx.path(prefix + "/" + folder).readdir():
                if entry.basename.startswith(stem):
                    ctx.symlink(entry, folder + "/" + entry.basename)
        else:
            ctx.symlink(prefix + "/" + link, link)
    ctx.symlink(ctx.attr.build_file, "BUILD")
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_prefix_repository = repository_rule(
    implementation = _prefix_repository_impl,
    attrs = {
        "build_file": attr.label(mandatory = True),
        "files": attr.string_dict(doc = "Further files, by path."),
        "links": attr.string_list(doc = "Paths in the environment; may end in *."),
        "variable": attr.string(default = "FERRITE_PREFIX", doc = "Names the environment."),
    },
)

_LINKS = {
    "abseil-cpp": ["include/absl", "lib/libabsl_*"],
    "com_google_protobuf": [
        "bin/protoc",
        "include/google/protobuf",
        "include/utf8_*",
        "lib/libprotobuf.a",
        "lib/libutf8_validity.a",
    ],
    "dlpack": ["include/dlpack"],
    "google_benchmark": ["include/benchmark", "lib/libbenchmark*"],
    "googletest": ["include/gmock", "include/gtest", "lib/libgmock*", "lib/libgtest*"],
    "highway": ["include/hwy", "lib/libhwy.*"],
    "libsodium": ["include/sodium", "lib/libsodium.so.*"],
    "nlohmann_json": ["include/nlohmann"],
    "python": ["include/python3.11"],
}

def _declare_libraries():
    for name, links in _LINKS.items():
        maybe(
            _prefix_repository,
            name = name,
            build_file = Label("//third_party:{}.BUILD".format(name)),
            files = abseil_alias_packages() if name == "abseil-cpp" else {},
            links = links,
        )
    maybe(
        _prefix_repository,
        name = "onnx_schema",
        build_file = Label("//third_party:onnx_schema.BUILD"),
        links = ["lib/python3.11/site-packages/onnx/onnx.proto"],
        variable = "FERRITE_ONNX_PREFIX",
    )

def _stub_repository_impl(ctx):
    for path, lines in ctx.attr.files.items():
        ctx.file(path, "\n".join(lines))
        ctx.file(ctx.path(path).dirname.get_child("BUILD"))

_stub_repository = repository_rule(
    implementation = _stub_repository_impl,
    attrs = {"files": attr.string_list_dict(doc = "The lines of each .bzl file, by path.")},
)

def _forward_to_native(rules):
    return ["def {0}(**kwargs): native.{0}(**kwargs)".format(rule) for rule in rules]

# Bazel 7 has all of this built in. A file cannot both use a built-in name and
# define it, so it takes two to export one.
_RULE_SETS = {
    "bazel_skylib": {"bzl_library.bzl": ["def bzl_library(**kwargs): pass"]},
    "rules_cc": {
        "cc/built_in.bzl": ["common, info = cc_common, CcInfo"],
        "cc/defs.bzl": [
            'load(":built_in.bzl", "common", "info")',
            "cc_common, CcInfo = common, info",
        ] + _forward_to_native(
            ["cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"],
        ),
    },
    "rules_python": {"python/defs.bzl": _forward_to_native(["py_binary", "py_library", "py_test"])},
    "rules_shell": {"shell/sh_test.bzl": _forward_to_native(["sh_test"])},
}

def _declare_rule_sets():
    """Stands in for those that would have to be downloaded."""
    for name, files in _RULE_SETS.items():
        maybe(_stub_repository, name = name, files = files)

def ferrite_offline_deps():
    """Declares all that Ferrite needs, with no download. It needs ./bazelw.

    A repository that the WORKSPACE has already declared wins. Abseil and protobuf
    must match, so declare both or neither.
    """
    _declare_rule_sets()
    _declare_libraries()
    maybe(cuda_repository, name = "ferrite_cuda")
