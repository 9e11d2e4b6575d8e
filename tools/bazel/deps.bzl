"""Ferrite's dependencies for a WORKSPACE, as pinned upstream releases.

MODULE.bazel names the same releases of the libraries. The digests are those of
the Bazel Central Registry, and of PyPI for ONNX's sources. See docs/embedding.md.
"""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
load(":cuda.bzl", "cuda_repository")

def ferrite_deps():
    """Declares each repository that Ferrite needs and the WORKSPACE lacks.

    Follow it with protobuf's own set-up, which declares Bazel's rule sets.
    """
    maybe(
        http_archive,
        name = "abseil-cpp",
        sha256 = "4314e2a7cbac89cac25a2f2322870f343d81579756ceff7f431803c2c9090195",
        strip_prefix = "abseil-cpp-20260107.1",
        url = "https://github.com/abseil/abseil-cpp/releases/download/20260107.1/abseil-cpp-20260107.1.tar.gz",
    )
    maybe(
        http_archive,
        name = "com_google_protobuf",
        sha256 = "692ea6352402599c72020d2487c8bace5c50439bac2029ed864b323e5e214e8b",
        strip_prefix = "protobuf-33.5",
        url = "https://github.com/protocolbuffers/protobuf/releases/download/v33.5/protobuf-33.5.bazel.tar.gz",
    )
    maybe(
        http_archive,
        name = "dlpack",
        build_file = Label("//third_party:dlpack.BUILD"),
        sha256 = "f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f",
        strip_prefix = "dlpack-1.3",
        url = "https://github.com/dmlc/dlpack/archive/refs/tags/v1.3.tar.gz",
    )
    maybe(
        http_archive,
        name = "google_benchmark",
        sha256 = "9631341c82bac4a288bef951f8b26b41f69021794184ece969f8473977eaa340",
        strip_prefix = "benchmark-1.9.5",
        url = "https://github.com/google/benchmark/archive/refs/tags/v1.9.5.tar.gz",
    )
    maybe(
        http_archive,
        name = "googletest",
        sha256 = "65fab701d9829d38cb77c14acdc431d2108bfdbf8979e40eb8ae567edf10b27c",
        strip_prefix = "googletest-1.17.0",
        url = "https://github.com/google/googletest/releases/download/v1.17.0/googletest-1.17.0.tar.gz",
    )
    maybe(
        http_archive,
        name = "highway",
        sha256 = "36f672ab48ddb3c8555e9e89e16fe400cd7d16c6eb455a1a3d0c146a63ababdc",
        strip_prefix = "highway-1.4.0",
        url = "https://github.com/google/highway/releases/download/1.4.0/highway-1.4.0.tar.gz",
    )
    maybe(
        http_archive,
        name = "libsodium",
        build_file = Label("//third_party:libsodium_sources.BUILD"),
        sha256 = "018d79fe0a045cca07331d37bd0cb57b2e838c51bc48fd837a1472e50068bbea",
        strip_prefix = "libsodium-stable",
        url = "https://github.com/jedisct1/libsodium/releases/download/1.0.19-RELEASE/libsodium-1.0.19.tar.gz",
    )
    maybe(
        http_archive,
        name = "nlohmann_json",
        build_file = Label("//third_party:nlohmann_json.BUILD"),
        sha256 = "b8cb0ef2dd7f57f18933997c9934bb1fa962594f701cd5a8d3c2c80541559372",
        url = "https://github.com/nlohmann/json/releases/download/v3.12.0/include.zip",
    )
    maybe(
        http_archive,
        name = "onnx_schema",
        build_file = Label("//third_party:onnx_schema.BUILD"),
        sha256 = "ef40c0aaf0b643857ea9306fc7eddce17eaf9fb0407e4801f1fc5758443a38e0",
        strip_prefix = "onnx-1.22.0",
        url = "https://files.pythonhosted.org/packages/source/o/onnx/onnx-1.22.0.tar.gz",
    )
    maybe(cuda_repository, name = "ferrite_cuda")
