#!/usr/bin/env bash
# Builds example.cc on a folder from `ferrite compile`, without Bazel, and runs
# it.
#
#   check_folder.sh CHECK...
#
#   make      with Make
#   cmake     with CMake
#   tsan      with Make, under ThreadSanitizer; only the baseline kernels
#
# $FERRITE is the command to use; by default, it is built from this checkout.
# The compiler is $CXX, or else $FERRITE_CXX, or else c++.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export CXX=${CXX:-${FERRITE_CXX:-c++}}
(($#)) || { echo "usage: $0 make|cmake|tsan..." >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

ferrite() {
  if [[ -n ${FERRITE-} ]]; then
    command "$FERRITE" "$@"
  else
    (cd "$here/../../.." && ./bazelw run //tools:ferrite -- "$@")
  fi
}

# with_make COMPILER FLAG...
with_make() {
  make -s -C "$folder" -f classify.mk CXX="$1" CXXFLAGS="${*:2}"
  "$@" -std=c++20 -O1 -I "$folder" "$here/example.cc" "$folder/libclassify.a" \
    -pthread -o "$folder/example"
}

with_cmake() {
  cat >"$folder/CMakeLists.txt" <<'END'
cmake_minimum_required(VERSION 3.16)
project(example CXX)
include(classify.cmake)
add_executable(example "${EXAMPLE}")
target_link_libraries(example PRIVATE classify)
END
  cmake -S "$folder" -B "$folder/build" -DEXAMPLE="$here/example.cc" >/dev/null
  cmake --build "$folder/build" >/dev/null
}

for check in "$@"; do
  echo "== $check"
  folder=$(mktemp -d "$work/with space.XXXX")
  isas=()
  [[ $check == tsan ]] && isas=(--isa baseline)
  ferrite compile "$here/classify.fir" -o "$folder" --namespace models \
    --size n=65536 "${isas[@]}"
  case $check in
    make)
      with_make "$CXX"
      "$folder/example"
      ;;
    cmake)
      with_cmake
      "$folder/build/example"
      ;;
    tsan)
      with_make "$CXX" -fsanitize=thread
      "$folder/example"
      ;;
    *)
      echo "unknown check: $check" >&2
      exit 2
      ;;
  esac
done
