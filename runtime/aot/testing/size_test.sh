#!/usr/bin/env bash
# size_test.sh EXAMPLE EMPTY. Both are stripped and wholly static, so the
# difference counts all that the example takes from any library.
set -euo pipefail

"$1"
added=$(($(wc -c <"$1") - $(wc -c <"$2")))
echo "The example adds $added bytes to an empty program."
((added < 500000))
