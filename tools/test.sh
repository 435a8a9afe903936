#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. --no-oracles leaves out the Python
# package's tests and the comparisons with PyTorch and other libraries, which are a large download.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/paths.sh
source tools/paths.sh
tools/setup.sh build test
tools/build.sh release -DALBA_TESTS=ON
ctest --preset release --parallel "$(nproc)"
grep -h '^\[  SKIPPED \] [a-z]' build/Testing/Temporary/LastTest.log | sort -u || true
if [ "${1:-}" != --no-oracles ]; then
  tools/setup.sh oracles
  "$VENV/bin/python" -m pytest -q -rs --disable-warnings
fi
