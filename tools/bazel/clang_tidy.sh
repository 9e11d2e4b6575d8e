#!/usr/bin/env bash
# clang_tidy.sh STAMP COMMAND...: writes STAMP if COMMAND finds nothing, and
# otherwise shows the findings under the paths of the checkout.
stamp=$1
shift
findings=$("$@" 2>&1) && exec touch "$stamp"
sed -E -e '/ generated\.$/d' \
  -e 's|^[^ ]*/_virtual_includes/[^/]*/ferrite/||' \
  -e 's|^/[^ ]*/execroot/ferrite/||' <<<"$findings"
exit 1
