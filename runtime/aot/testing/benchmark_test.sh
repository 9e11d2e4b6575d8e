#!/usr/bin/env bash
# benchmark_test.sh BENCHMARK NAME. Its random indices must be in range, or it fails.
set -euo pipefail

report=$("$1" --benchmark_min_time=1x)
echo "$report"
grep -q "^$2/baseline.*bytes_per_second" <<<"$report"
