#!/usr/bin/env bash
# Builds the release of format version 1 from the git history, and prints the program's path.
# With that path in ALBA_RELEASED, test_release also checks networks and checkpoints.
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p build-released
git archive ce57e54 | tar -x -C build-released
build-released/tools/build.sh
realpath build-released/build/alba
