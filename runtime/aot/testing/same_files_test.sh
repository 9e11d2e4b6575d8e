#!/usr/bin/env bash
# same_files_test.sh FERRITE GRAPH... Two processes must write the same bytes,
# though they differ in directory, environment, CPUs and the graph's path.
set -euo pipefail

ferrite=$PWD/$1
here=$TEST_TMPDIR/here there=$TEST_TMPDIR/some/where/else
mkdir -p "$there"
last_cpu=$(taskset -pc $$ | grep -o '[0-9]*$')
for graph in "${@:2}"; do
  "$ferrite" compile "$graph" -o "$here" --no-runtime
  cp -f "$graph" "$there/copy.fir"
  env -i -C "$there" TZ=Asia/Tokyo FERRITE_NUM_THREADS=3 \
    "$(command -v taskset)" -c "$last_cpu" \
    "$ferrite" compile copy.fir -o out --no-runtime
done
diff -r "$here" "$there/out"
