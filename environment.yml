# Every tool and library of the build. ./bazelw creates this environment.
# Bazel's package fixes the versions of Abseil and protobuf.
name: ferrite
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=7.7.1
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
  - patchelf=0.19.2
  # Libraries.
  - benchmark=1.9.5
  - dlpack=1.3
  - gmock=1.17.0
  - gtest=1.17.0
  - libabseil=20260107.1
  - libhwy=1.4.0
  - libprotobuf=6.33.5
  - libprotobuf-static=6.33.5
  - libsodium=1.0.20
  - nlohmann_json=3.12.0
  - python=3.11
  # Linters. clang-22 supplies the built-in headers that clang-tidy needs.
  - buildifier=8.5.1
  - clang-22=22.1.0
  - clang-tools=22.1.0
  - mypy=2.3.0
  - ruff=0.16.9
