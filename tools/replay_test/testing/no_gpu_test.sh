#!/usr/bin/env bash
# no_gpu_test.sh CUDA_TEST. With no GPU it skips, unless it is told not to.
set -euxo pipefail

report=$TEST_TMPDIR/report.xml
run() { env -i CUDA_VISIBLE_DEVICES= XML_OUTPUT_FILE="$report" "$@"; }

run "$1"
grep -q '<testsuite .* tests="3" failures="0" .* skipped="2"' "$report"

status=0
run "$1" --require_device || status=$?
((status == 1))
grep -q '<testsuites tests="3" failures="2"' "$report"
