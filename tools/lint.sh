#!/usr/bin/env bash
# Runs the formatters' checks, the linters and the type checks. Needs a configured build/ with tests.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/paths.sh
source tools/paths.sh
tools/setup.sh lint oracles

git ls-files -z '*.c' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
git ls-files -z '*.sh' .ci/run tools/package/completion.bash | xargs -0 shellcheck -x
"$VENV/bin/ruff" check -q
"$VENV/bin/ruff" format -q --check
"$VENV/bin/mypy"
"$VENV/bin/python" tools/check_layers.py build/layers.txt

# A kernel file has a command for each variant; one of each precision says all that there is to say.
kernels=$(git ls-files 'nn/kernels/*.c')
flags=(-std=c23 -I. -D_GNU_SOURCE -DVARIANT=lint -fopenmp-simd -ffp-contract=fast)
git ls-files '*.c' | grep -vxF "$kernels" | xargs -P "$(nproc)" -n 1 clang-tidy-22 --quiet -p build 2>&1 |
  { grep -v ' generated\.$' || true; }
for precision in "0 0" "1 0" "1 1"; do
  defines=(-DKERNELS_BF16="${precision% *}" -DKERNELS_INT16="${precision#* }")
  # shellcheck disable=SC2086
  clang-tidy-22 --quiet $kernels -- "${flags[@]}" "${defines[@]}" 2>&1 |
    { grep -v ' generated\.$' || true; }
  for file in $kernels data/image/transform.c data/image/color.c core/base/cpu.c; do
    clang-22 --target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include "${flags[@]}" \
      "${defines[@]}" -Wall -Wextra -Werror -Wno-unknown-pragmas -Wno-unknown-attributes -c "$file" -o /dev/null
  done
done
