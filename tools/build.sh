#!/usr/bin/env bash
# Builds a preset of CMakePresets.json (default: release). Further arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${1:-release}
cmake --preset "$preset" --log-level=WARNING "${@:2}" >/dev/null
echo "Building the $preset preset" >&2
cmake --build --preset "$preset" --parallel "$(nproc)" >&2
