"""What concerns the whole process, each in a new interpreter."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

TIMEOUT_SECONDS = 300


@pytest.fixture
def start_python(site_directory, embeddings):
    np.save("E.npy", embeddings)
    processes = []

    def start(source, *arguments):
        environment = os.environ | {"PYTHONPATH": str(site_directory)}
        command = [sys.executable, "-c", source, *arguments]
        processes.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


def read_output(process):
    output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
    assert process.returncode == 0
    return output.decode().strip()


# The convolution runs on PyTorch's oneDNN and OpenMP, and `balanced` on alba's and on ARPACK.
COEXISTENCE = """
import numpy as np
torch.set_num_threads(3)
convolution, images = torch.nn.Conv2d(8, 8, 3), torch.randn(8, 8, 64, 64)
before = convolution(images)
tensor = torch.from_numpy(np.load("E.npy"))
print(alba.select("balanced", 6, torch.cat([tensor, tensor + 1]), classes=3, threads=2).tolist())
assert torch.equal(convolution(images), before) and torch.get_num_threads() == 3
assert (torch.full((1 << 20,), 1e-38) / 2).view(torch.int32).min() > 0  # no thread flushes
"""


@pytest.mark.parametrize("imports", ["import alba, torch", "import torch, alba"])
def test_pytorch_and_alba_share_a_process(start_python, select_with_program, embeddings, imports):
    rows = np.concatenate([embeddings, embeddings + 1])
    expected = select_with_program("balanced", 6, "--classes", 3, "--threads", 2, embeddings=rows)
    assert read_output(start_python(imports + COEXISTENCE)) == str(expected)


# Without cancellation, this selection would take days.
INTERRUPTION = """
import alba, logging, numpy as np, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
logging.basicConfig(stream=sys.stdout, level=logging.INFO)
embeddings = np.load("E.npy")
try:
    alba.select("centroid", 5, embeddings, labels=[0, 1] + 198 * [-1], clustering__steps=10**8)
except KeyboardInterrupt:
    print("interrupted", len(alba.select("coreset", 3, embeddings)))
"""


def test_sigint_stops_a_call_and_leaves_the_library_usable(start_python):
    process = start_python(INTERRUPTION)
    assert b"no `classes` given" in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert read_output(process).endswith("interrupted 3")


# The pages of np.zeros are never touched, and its conversion to float32 needs 4 GB.
EXHAUSTION = """
import alba, numpy as np, resource
pixels = np.zeros((1 << 20, 1 << 10), np.uint8)
mapped_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes + (2 << 30),) * 2)
try:
    alba.select("coreset", 3, pixels, threads=2)
except MemoryError as error:
    print(error, len(alba.select("coreset", 3, np.load("E.npy"), threads=2)))
"""


def test_exhausted_memory_raises_memory_error(start_python):
    output = read_output(start_python(EXHAUSTION))
    assert output.startswith("out of memory, asking for 4096 MB")
    assert output.endswith(" 3")


FORK = """
import alba, multiprocessing, numpy as np
def select():
    return alba.select("coreset", 3, np.load("E.npy"), threads=2).tolist()
expected = select()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(select) == expected)
"""


def test_forked_child_can_select(start_python):
    assert read_output(start_python(FORK)) == "True"


def test_command_finds_the_bundled_configs(start_python, capfd):
    source = "from _alba_command import execute_program; execute_program()"
    assert start_python(source, "run", "demo", "--data", "empty").wait(TIMEOUT_SECONDS) == 2
    assert "fashion-mnist is not in empty" in capfd.readouterr().err
