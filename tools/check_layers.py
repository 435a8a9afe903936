#!/usr/bin/env python3
"""Checks the layering rules: check_layers.py build/layers.txt, which layers.cmake writes."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

COMMAND_LINE = "tools/cli"
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
# A pattern, the path prefixes that may contain it, and the rule.
RESTRICTIONS = [
    (r"cJSON", ("core/formats/json",), "only the JSON module uses cJSON"),
    (
        r"\b(printf|puts|putchar|perror|exit)\(|\b(stdout|stderr)\s*[,)]",
        (COMMAND_LINE,),
        "only the command line prints or exits",
    ),
    (
        r'"[^"\n]*((?<![\w-])--[a-z]|`alba )',
        (COMMAND_LINE, "experiments/runner/slurm", "experiments/workflows/front_end"),
        "only the command line names its flags and commands; use PARAMETER_NAME or OPERATION_NAME",
    ),
]


def read_layers(path: Path) -> dict[str, set[str]]:
    """Maps each layer to itself and all layers below it."""
    layers: dict[str, set[str]] = {}
    for line in path.read_text().splitlines():
        name, *dependencies = line.split()
        layers[name] = {name}.union(*(layers[dependency] for dependency in dependencies))
    return layers


def check_source(path: Path, layers: dict[str, set[str]]) -> Iterator[str]:
    layer = str(path.parent)
    if layer not in layers:
        yield f"{path}: its directory is no layer"
        return
    text = path.read_text()
    for header in INCLUDE.findall(text):
        if str(Path(header).parent) not in layers[layer]:
            yield f"{path}: {layer} may not include {header}"
    code = re.sub(r"^\s*//.*", "", text, flags=re.MULTILINE)
    for pattern, allowed_prefixes, rule in RESTRICTIONS:
        match = re.search(pattern, code)
        if match and not str(path).startswith(allowed_prefixes):
            yield f"{path}: {rule}: {match[0]}"


def main() -> int:
    layers = read_layers(Path(sys.argv[1]))
    listing = subprocess.check_output(["git", "ls-files", "*.c", "*.h", ":!tests"], text=True)
    paths = [Path(name) for name in listing.splitlines()]
    violations = [violation for path in paths for violation in check_source(path, layers)]
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
