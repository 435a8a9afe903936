#!/usr/bin/env bash
# Builds the Python package, copies the shared libraries that it needs into the wheel, and leaves
# that in dist/. Arguments go to `pip wheel`.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools/setup.sh build wheel
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
python3 -m venv "$work_directory/venv"
PATH=$work_directory/venv/bin:$PATH
pip install --quiet --upgrade pip auditwheel patchelf
pip wheel --no-deps --wheel-dir "$work_directory" "$@" .
# manylinux expects every system to have these, which cairo links, but a headless one does not.
sed -i -E 's/"lib(X11|Xext|Xrender|expat)\.so\.[0-9]+", //g; s/, "libexpat\.so\.1"//' \
  "$work_directory"/venv/lib/python*/site-packages/auditwheel/policy/manylinux-policy.json
auditwheel repair --wheel-dir dist "$work_directory"/alba-*.whl
