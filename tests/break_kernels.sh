#!/usr/bin/env bash
# Mutation test: injects one fault at a time into a copy of the kernels, and fails unless a test
# detects each fault.
set -euo pipefail
cd "$(dirname "$0")/.."
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
git ls-files -z | xargs -0 cp --parents -t "$work_directory"
cd "$work_directory"
cmake --preset release -DALBA_TESTS=ON >/dev/null

# A file under nn/, the test program that must fail, and a sed command.
mutations=(
  'kernels/gemm.c test_conv s/args->accumulate ?/0 ?/'
  'kernels/conversions.c test_conv s/ZERO_ROW\[MAX_INTERLEAVED_WIDTH\] = {/&16191/'
  'kernels/transforms.c test_conv s/zero_first \&\& window.is_first_in_image/zero_first/'
  'kernels/pixelwise.c test_stem s/(j > 0 || x > 0)/(j > 0)/'
  'kernels/pixelwise.c test_pixelwise s/weight_decay \* weights/0.99F * &/'
  'kernels/rows.c test_rows s/0.2316419F/0.2317F/'
  'ops/batch_norm.c test_pixelwise s/fmax(sample_count - 1, 1)/sample_count/'
)
for mutation in "${mutations[@]}"; do
  read -r file test_program sed_command <<<"$mutation"
  cp "nn/$file" original.c
  sed -i "$sed_command" "nn/$file"
  if cmp -s "nn/$file" original.c; then
    echo "the pattern does not match: $mutation"
    exit 1
  fi
  cmake --build build --parallel "$(nproc)" --target "$test_program" >/dev/null
  if "build/tests/$test_program" >/dev/null 2>&1; then
    echo "not detected: $mutation"
    exit 1
  fi
  echo "detected: $mutation"
  cat original.c >"nn/$file"
done
