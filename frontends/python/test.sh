#!/usr/bin/env bash
# Installs the package as a user would, and runs its tests.
#
#   test.sh [JUNIT_FILE [PYTEST_ARGUMENT...]]
#   test.sh --python    prints the interpreter that has PyTorch, for mypy
set -euo pipefail

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
python=$("$root/bazelw" --prefix "$root/frontends/python/environment.yml")/bin/python
if [[ ${1-} == --python ]]; then
  echo "$python"
  exit
fi

# The package goes into a virtual environment on top, so the shared one stays
# as it was created.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$python" -m venv --system-site-packages --without-pip "$scratch"
"$python" -m pip wheel --quiet --no-deps --no-build-isolation -w "$scratch" "$root"
"$scratch/bin/python" -m pip install --quiet --no-index "$scratch"/*.whl
FERRITE_TEST_WHEEL=$(echo "$scratch"/*.whl)
export FERRITE_TEST_WHEEL

# PyTorch's idle threads would spin on the cores that compilers need.
export OMP_WAIT_POLICY=passive
export FERRITE_CXX=${FERRITE_CXX:-$("$root/bazelw" --prefix)/bin/x86_64-conda-linux-gnu-g++}
PATH=$scratch/bin:${python%/*}:$PATH PYTHONPATH='' "$scratch/bin/python" -P -m pytest \
  "$root"/{frontends/python/tests,tests/docs,tools/codegen_diff} \
  ${1:+"--junitxml=$1"} "${@:2}"
