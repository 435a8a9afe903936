import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("ALBA_BUILD", ROOT / "build")).resolve()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ALBA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # No test may read the user's hub token or models.
    monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def run_driver():
    """Runs a piece of the product; arrays among the arguments become files."""

    def run(component, **arguments):
        for name in [name for name, value in arguments.items() if isinstance(value, np.ndarray)]:
            np.save(name, np.ascontiguousarray(arguments.pop(name)))
        subprocess.run(
            [BUILD / "tests/oracle_driver", component, json.dumps(arguments)], check=True
        )

    return run


@pytest.fixture
def alba():
    def run(*argv):
        command = [BUILD / "alba", *map(str, argv), "--json", "--quiet"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture
def find_data_directory():
    def find(name):
        directory = Path(os.environ.get("ALBA_DATA", "/nonexistent")) / name
        if not directory.is_dir():
            pytest.skip(f"needs {name} in ALBA_DATA")
        return directory

    return find


@pytest.fixture(scope="session")
def install_build(tmp_path_factory):
    """Installs the existing build into a new prefix, without compiling."""

    def install(*flags):
        prefix = tmp_path_factory.mktemp("prefix")
        subprocess.check_output(["cmake", "--install", BUILD, "--prefix", prefix, *flags])
        return prefix

    return install


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context().new_page()
        page_errors = []
        page.on("pageerror", lambda page_error: page_errors.append(page_error))
        page.on(
            "request", lambda r: r.url.startswith(("file:", "data:")) or page_errors.append(r.url)
        )
        yield page
        browser.close()
        assert page_errors == []
