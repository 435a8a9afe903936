#!/usr/bin/env bash
# Installs the missing packages of the named groups: build, demo, test, fuzz, slurm, lint, oracles, wheel, onednn3.
# It checks the versions of GCC and CMake, which it does not install.
# Where there is no apt, it says what is needed. Python and oneDNN 3 go under $ALBA_TOOLS.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tools/paths.sh
source "$here/paths.sh"

declare -A packages=(
  [build]="libc6-dev make pkg-config libdnnl-dev libopenblas-openmp-dev liblapacke-dev
    libarpack2-dev libpng-dev libjpeg-dev libexif-dev libstb-dev libcjson-dev zlib1g-dev
    libcurl4-openssl-dev libssl-dev libarchive-dev libcsv-dev libxxhash-dev libutf8proc-dev
    libwebp-dev libtiff-dev libheif-dev libavif-dev libcairo2-dev"
  [demo]="dataset-fashion-mnist"
  [test]="libcmocka-dev"
  [fuzz]="clang-22 libclang-rt-22-dev libomp-22-dev"
  [slurm]="slurmctld slurmd slurm-client"
  [lint]="clang-22 clang-format-22 clang-tidy-22 libomp-22-dev shellcheck libc6-dev-arm64-cross"
  [oracles]="python3 python3-venv libjemalloc2 time chromium"
  [wheel]="python3 python3-venv"
  [onednn3]="ca-certificates"
)

# Usage: require_version NAME MIN_VERSION ACTUAL_VERSION HINT
require_version() {
  if [ -z "$3" ] || ! printf '%s\n' "$2" "$3" | sort --check=quiet --version-sort; then
    echo "alba requires $1 $2 or later, and found ${3:-none}. $4" >&2
    return 1
  fi
}

check_toolchain() {
  local gcc_version cmake_version status=0
  gcc_version=$("${CC:-cc}" -v 2>&1 | sed -n 's/^gcc version \([0-9.]*\).*/\1/p') || true
  cmake_version=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || true
  require_version GCC 16 "$gcc_version" \
    "Install it (conda-forge has it as gcc), and set CC to its path." || status=1
  require_version CMake 4.4 "$cmake_version" \
    "Install it (PyPI and conda-forge have it as cmake), and put it first in PATH." || status=1
  return "$status"
}

is_installed() {
  dpkg-query -W -f '${db:Status-Abbrev}' "$1" 2>/dev/null | grep -q '^ii'
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. Make sure that you have what Debian calls: $*" >&2
    return
  fi
  local missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_python() {
  cmp -s "$here/requirements.txt" "$VENV/requirements.txt" && return
  echo "Installing PyTorch and the other oracles into $VENV (several GB)" >&2
  python3 -m venv "$VENV"
  "$VENV/bin/python" -m pip install -q --upgrade -r "$here/requirements.txt"
  cp "$here/requirements.txt" "$VENV/"
}

install_onednn3() {
  [ -f "$ONEDNN3/include/dnnl.h" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "oneDNN 3 comes from conda-forge; install micromamba first" >&2
    exit 1
  fi
  micromamba create -y -q -p "$ONEDNN3" -c conda-forge 'onednn>=3.13=omp*' >&2
  # A process must have one OpenMP runtime, which is the compiler's.
  rm -f "$ONEDNN3"/lib/libgomp.so*
}

check_toolchain
requested=()
for group in "${@:-build}"; do
  read -r -d '' -a names <<<"${packages[$group]?there is no such group}" || true
  requested+=("${names[@]}")
done
install_packages "${requested[@]}"
for group in "$@"; do
  case $group in
    oracles) install_python ;;
    onednn3) install_onednn3 ;;
  esac
done
