#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer under ASan and UBSan: run.sh [SECONDS] [PARSER...]
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
parsers=("${@:2}")
[ ${#parsers[@]} -gt 0 ] || mapfile -t parsers < <(ls tests/fuzz/seeds)
tools/setup.sh build test fuzz
tools/build.sh fuzz

for parser in "${parsers[@]}"; do
  corpus=build-fuzz/corpus/$parser
  mkdir -p "$corpus"
  # The memory limit catches a parser that allocates the size in a header before it checks it.
  if ! FUZZ_PARSER=$parser build-fuzz/tests/fuzz_parsers -max_total_time="$seconds" -max_len=8192 \
    -timeout=10 -malloc_limit_mb=64 -artifact_prefix=build-fuzz/ "$corpus" "tests/fuzz/seeds/$parser/" \
    2>"$corpus.log"; then
    tail -n 60 "$corpus.log" >&2
    exit 1
  fi
  echo "$parser: $(grep -o '^#[0-9]*.DONE *cov: [0-9]*' "$corpus.log")"
done
