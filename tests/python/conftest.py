import importlib
import sys

import numpy as np
import pytest


@pytest.fixture(scope="session")
def site_directory(install_build):
    """What the wheel holds, taken from the existing build."""
    return install_build("--component", "python")


@pytest.fixture(scope="session")
def package(site_directory):
    sys.path.insert(0, str(site_directory))
    return importlib.import_module("alba")


@pytest.fixture
def select_with_program(alba):
    def select(strategy, budget, *flags, seed=1, **arrays):
        for name, array in arrays.items():
            np.save(name, array)
            flags += (f"--{name}", f"{name}.npy")
        arguments = ("--strategy", strategy, "--budget", budget, "--seed", seed, *flags)
        return alba("select", *arguments)["rows"]

    return select


@pytest.fixture
def embeddings():
    return np.random.default_rng(0).standard_normal((200, 64), np.float32)


@pytest.fixture
def labels():
    return np.where(np.arange(200) < 12, np.arange(200) % 3, -1)
