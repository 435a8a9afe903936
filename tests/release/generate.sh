#!/usr/bin/env bash
# Writes the fixtures of format version 1 with a build of the release that introduced it.
# Usage: generate.sh RELEASED_BINARY DIRECTORY, where DIRECTORY has version1/'s images and run.json.
set -euo pipefail
alba=$(realpath "$1")
cd "$2"
ALBA_CACHE=$(mktemp -d)
export ALBA_CACHE
trap 'rm -rf "$ALBA_CACHE"' EXIT
pixels=(--set embedding.method=pixels --set embedding.size=4 --quiet)

"$alba" run run.json --out finished --quiet
# A shard leaves what an interruption leaves: the plan and some cells, but no report.
"$alba" run run.json --out interrupted --shard 0/2 --quiet
"$alba" embed --dataset images --out embedding.npy "${pixels[@]}"
"$alba" query images --budget 6 --strategy random --out round1 "${pixels[@]}"
# An image's directory is its class.
sed -i -E 's|^(([a-z]+)/.*,)$|\1\2|' round1/picks.csv
"$alba" train --dataset images --labels round1/picks.csv --out linear.safetensors "${pixels[@]}"
"$alba" predict linear.safetensors images --out predictions.csv --quiet
