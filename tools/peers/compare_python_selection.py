"""Times `alba.select` and scikit-activeml in one process, on one thread, in CPU seconds.

Needs the alba package: `pip install .`, or its directory in PYTHONPATH.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import alba
import numpy as np
import selection_peers as peers
import torch
from compare_selection import read_labels
from threadpoolctl import threadpool_limits

# alba's name: scikit-activeml's, the number of labels, and the budget.
CASES = {"typiclust": ("TypiClust", 100, 100), "coreset": ("CoreSet", 7000, 1000)}
LARGE_CALL_COUNT = 3
SMALL_CALL_COUNT = 200
SMALL_ROW_COUNT = 100
SMALL_BUDGET = 10
SMALL_STRATEGIES = ["random", "margin", "coreset", "badge", "typiclust", "probcover", "auto"]


def time_calls(call: Callable[[], Any], call_count: int) -> tuple[float, float, Any]:
    """The median CPU seconds and elapsed seconds, and the last result."""
    cpu_seconds, elapsed_seconds = [], []
    for _ in range(call_count):
        cpu_start, elapsed_start = time.process_time(), time.perf_counter()
        result = call()
        cpu_seconds.append(time.process_time() - cpu_start)
        elapsed_seconds.append(time.perf_counter() - elapsed_start)
    return statistics.median(cpu_seconds), statistics.median(elapsed_seconds), result


def hide_labels(true_labels: torch.Tensor, labeled_count: int) -> torch.Tensor:
    order = torch.randperm(len(true_labels), generator=torch.Generator().manual_seed(0))
    return true_labels.index_fill(0, order[labeled_count:], -1)


def compare_large_calls(features: torch.Tensor, true_labels: torch.Tensor) -> None:
    print("| strategy | labels + picks | scikit-activeml (s) | alba (s) | ratio | common picks |")
    print("|:--" + "|--:" * 5 + "|")
    for name, (peer_name, labeled_count, budget) in CASES.items():
        labels = hide_labels(true_labels, labeled_count)
        # alba's TypiClust normalizes the rows itself, and within its time.
        rows = torch.nn.functional.normalize(features) if name == "typiclust" else features
        select = partial(alba.select, name, budget, features, labels=labels, threads=1)
        seconds, _, indices = time_calls(select, LARGE_CALL_COUNT)
        query = partial(peers.select_with_skactiveml, peer_name, rows, labels, budget)
        peer_seconds, _, peer_indices = time_calls(query, 1)
        figures = f"{peer_seconds:.1f} | {seconds:.2f} | {peer_seconds / seconds:.1f}"
        common_count = len(np.intersect1d(indices, peer_indices))
        print(f"| {name} | {labeled_count} + {budget} | {figures} | {common_count} |", flush=True)


def time_small_calls(features: torch.Tensor, true_labels: torch.Tensor) -> None:
    class_count = int(true_labels.max()) + 1
    rows = features[:SMALL_ROW_COUNT]
    labels = hide_labels(true_labels[:SMALL_ROW_COUNT], SMALL_BUDGET)
    probabilities = rows[:, :class_count].softmax(1)
    print(f"| {SMALL_BUDGET} of {SMALL_ROW_COUNT} rows | CPU (ms) | elapsed (ms) |\n|:--|--:|--:|")
    for name in SMALL_STRATEGIES:
        select = partial(alba.select, name, SMALL_BUDGET, rows, probabilities, labels, threads=1)
        cpu_seconds, elapsed_seconds, _ = time_calls(select, SMALL_CALL_COUNT)
        print(f"| {name} | {1000 * cpu_seconds:.2f} | {1000 * elapsed_seconds:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", help="n x d, as .npy")
    parser.add_argument("labels", type=Path, help="as for compare_selection.py")
    parser.add_argument("--only-small", action="store_true", help="leave out the comparison")
    args = parser.parse_args()
    features = torch.from_numpy(np.load(args.features))
    true_labels = read_labels(args.labels)[: len(features)]
    torch.set_num_threads(1)
    with threadpool_limits(1):
        time_small_calls(features, true_labels)
        if not args.only_small:
            print()
            compare_large_calls(features, true_labels)


if __name__ == "__main__":
    main()
