"""What the comparisons share: PyTorch's best environment, and how a peer is timed."""

import ctypes.util
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ALBA = str(HERE.parent.parent / "build" / "alba")
PRETRAINING_BATCH_SIZES = {"moco": 256, "swav": 256, "scan": 128, "autoencoder": 256}
TORCH_TUNING = {
    "LD_PRELOAD": ctypes.util.find_library("jemalloc") or "",
    "MALLOC_CONF": "oversize_threshold:1,dirty_decay_ms:-1",
    "OMP_PROC_BIND": "true",
    "TORCHINDUCTOR_FREEZING": "1",
}


def capture_json_output(command: Sequence[object], environment: dict[str, str]) -> Any:
    argv = [str(argument) for argument in command]
    process = subprocess.run(argv, env=os.environ | environment, check=True, stdout=subprocess.PIPE)
    return json.loads(process.stdout)


def measure_rate(step: Callable[[], None], batch: int, seconds: float) -> float:
    """Images a second in the median step, after a step to warm up."""
    step()
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return batch / statistics.median_low(times)
