"""The programs of docs/library.md."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

MANUAL = Path(__file__).resolve().parents[2] / "docs/library.md"
MAX_EXAMPLE_LINE_COUNT = 30


def read_example(language, index=0):
    source = re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)[index]
    assert source.count("\n") <= MAX_EXAMPLE_LINE_COUNT
    return source


@pytest.mark.parametrize(
    "build_command",
    [
        "cc -std=c99 -Wall -Werror select.c -o select $(pkg-config --cflags --libs alba) $LDFLAGS",
        "cmake . && cmake --build .",
    ],
)
def test_c_program_selects_as_the_command_does(
    build_command, install_build, select_with_program, embeddings
):
    prefix = install_build()
    library_directory = next(prefix.rglob("libalba.so")).parent
    environment = os.environ | {
        "CMAKE_PREFIX_PATH": str(prefix),
        "PKG_CONFIG_PATH": str(library_directory / "pkgconfig"),
        "LDFLAGS": f"-Wl,-rpath,{library_directory}",
    }
    Path("select.c").write_text(read_example("c"))
    Path("CMakeLists.txt").write_text(read_example("cmake"))
    subprocess.run(build_command, shell=True, check=True, env=environment)
    output = subprocess.check_output("./select", input=embeddings.tobytes())
    expected = select_with_program("typiclust", 10, embeddings=embeddings)
    assert list(map(int, output.split())) == expected


def test_pytorch_loop_selects_as_the_command_does(package, select_with_program, monkeypatch):
    select = package.select
    strategies = []

    def select_and_compare(strategy, budget, seed=1, **tensors):
        indices = select(strategy, budget, seed=seed, **tensors)
        arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
        assert indices.tolist() == select_with_program(strategy, budget, seed=seed, **arrays)
        strategies.append(strategy)
        return indices

    monkeypatch.setattr(package, "select", select_and_compare)
    variables = {}
    exec(read_example("python"), variables)
    assert strategies == ["typiclust"] + 4 * ["badge"]
    assert variables["accuracy"] > 0.8


def test_skactiveml_example_selects_unlabeled_samples(package, embeddings, labels):
    variables = {"X": embeddings, "y": np.where(labels < 0, np.nan, labels)}
    exec(read_example("python", 1), variables)
    assert labels[np.unique(variables["indices"])].tolist() == 10 * [-1]
