"""Runs the peers and `alba select` in turn, and prints alba's ratios to the faster peer.

alba's time is that of the whole command, reading its files included. The peers start from memory.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import selection_peers as peers
import torch
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).resolve().parents[2]
CIFAR_RECORD_BYTES = 1 + 3 * 32 * 32  # the label comes first

Clock = Callable[[], float]


@dataclass
class Case:
    labeled: int
    budget: int
    script: Callable[[torch.Tensor, Any], object]  # takes the labels, and alba's notes
    skactiveml: Callable[[torch.Tensor, Any], object] | None = None
    weights: Callable[[torch.Tensor], torch.Tensor] | None = None  # herding's, from the labels


def create_herding_case(
    z: torch.Tensor, compute_weights: Callable[[torch.Tensor], torch.Tensor]
) -> Case:
    return Case(
        100,
        100,
        lambda y, n: peers.select_herding(z, y, compute_weights(y), n.get("length_scale", 1), 100),
        weights=compute_weights,
    )


def create_cases(x: torch.Tensor, p: torch.Tensor) -> dict[str, Case]:
    z = torch.nn.functional.normalize(x)
    top = p.topk(2).values
    uncertainty, classes = 1 - top[:, 0] + top[:, 1], p.shape[1]
    return {
        "typiclust": Case(
            100,
            100,
            lambda y, n: peers.compute_kmeans_inertia(z, 200),
            lambda y, n: peers.select_with_skactiveml("TypiClust", z, y, 100),
        ),
        "probcover": Case(
            100,
            100,
            lambda y, n: peers.build_probcover_graph(z, n["delta"]),
            lambda y, n: peers.select_with_skactiveml("ProbCover", z, y, 100, n_classes=classes),
        ),
        "coreset": Case(
            7000,
            1000,
            lambda y, n: peers.select_coreset(x, y, 1000),
            lambda y, n: peers.select_with_skactiveml("CoreSet", x, y, 1000),
        ),
        "badge": Case(0, 1000, lambda y, n: peers.select_badge(x, p, 1000)),
        "maxherding": create_herding_case(z, lambda y: torch.ones(len(z))),
        "uherding": create_herding_case(z, lambda y: uncertainty * (y < 0)),
    }


def time_call(
    peer: Callable[[torch.Tensor, Any], object],
    labels: torch.Tensor,
    diagnostics: Any,
    clock: Clock,
) -> tuple[float, object]:
    start = clock()
    result = peer(labels, diagnostics)
    return clock() - start, result


def get_cpu_seconds() -> float:
    """User and system time of this process and of its finished children."""
    return sum(os.times()[:4])


def run_alba(command: list[str], clock: Clock) -> tuple[float, float, Any]:
    """Seconds, peak megabytes and output. A direct child would report our memory as its own."""
    start = clock()
    process = subprocess.run(
        ["time", "-f", "%M", *command],
        check=True,
        capture_output=True,
        env=os.environ | {"LD_PRELOAD": ""},
    )
    return (
        clock() - start,
        int(process.stderr.split()[-1]) * 1024 / 1e6,
        json.loads(process.stdout),
    )


def read_labels(path: Path) -> torch.Tensor:
    if not path.is_dir():
        return torch.from_numpy(np.load(path))
    batches = [np.fromfile(path / f"data_batch_{i}.bin", np.uint8) for i in range(1, 6)]
    return torch.from_numpy(np.concatenate(batches)[::CIFAR_RECORD_BYTES]).long()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", help="n x d, as .npy")
    parser.add_argument(
        "labels", type=Path, help="all n true labels, as .npy or CIFAR-10's directory"
    )
    parser.add_argument("strategies", nargs="*")
    parser.add_argument("--alba", default=str(ROOT / "build" / "alba"))
    parser.add_argument(
        "--without-skactiveml",
        nargs="*",
        default=["probcover"],
        help="its ProbCover holds n x n distances",
    )
    parser.add_argument(
        "--blas",
        nargs="+",
        choices=["numpy", "torch"],
        default=["numpy", "torch"],
        help="the script is timed on each; which is faster depends on the CPU",
    )
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="for a busy machine; set OMP_NUM_THREADS=1 too",
    )
    args = parser.parse_args()
    clock = get_cpu_seconds if args.cpu_time else time.perf_counter
    x = torch.from_numpy(np.load(args.features))
    true_labels = read_labels(args.labels)[: len(x)]
    order = torch.randperm(len(x), generator=torch.Generator().manual_seed(0))
    z = torch.nn.functional.normalize(x)
    model = LogisticRegression(C=100, max_iter=1000).fit(z[order[:1000]], true_labels[order[:1000]])
    p = torch.from_numpy(model.predict_proba(z.numpy())).float()

    print("| strategy | picks | script (s) | scikit-activeml (s) | alba (s) | ratio | MB | check |")
    print("|:--" + "|--:" * 7 + "|")
    cases = create_cases(x, p)
    with tempfile.TemporaryDirectory() as directory:
        np.save(f"{directory}/p.npy", p.numpy())
        for name in args.strategies or cases:
            case, labels = cases[name], true_labels.clone()
            labels[order[case.labeled :]] = -1
            np.save(f"{directory}/y.npy", labels.numpy())
            files = [
                "--embeddings",
                args.features,
                "--probs",
                f"{directory}/p.npy",
                "--labels",
                f"{directory}/y.npy",
            ]
            seconds, megabytes, selection = run_alba(
                [
                    args.alba,
                    "select",
                    "--json",
                    "--strategy",
                    name,
                    "--budget",
                    str(case.budget),
                    "--threads",
                    str(peers.THREADS),
                    *files,
                ],
                clock,
            )
            script = np.inf
            for blas in args.blas:
                peers.use_numpy(blas == "numpy")
                elapsed_seconds, result = time_call(case.script, labels, selection["notes"], clock)
                script = min(script, elapsed_seconds)
            library = (
                time_call(case.skactiveml, labels, selection["notes"], clock)[0]
                if case.skactiveml and name not in args.without_skactiveml
                else np.nan
            )
            check = ""
            if isinstance(result, float):
                check = f"inertia {selection['notes']['inertia'] / result - 1:+.2%}"
            elif isinstance(result, list) and case.weights:
                scale = selection["notes"].get("length_scale", 1)
                gain, exact_gain = (
                    peers.compute_herding_gain(z, labels, case.weights(labels), scale, rows)
                    for rows in (selection["rows"], result)
                )
                check = f"gain {gain / exact_gain - 1:+.2%}"
            elif isinstance(result, list) and name != "badge":
                check = f"{len(set(result) & set(selection['rows']))} picks in common"
            ratio = np.nanmin([script, library]) / seconds
            figures = (
                f"{script:.1f} | {library:.1f} | {seconds:.2f} | {ratio:.1f} | {megabytes:.0f}"
            )
            print(f"| {name} | {case.labeled} + {case.budget} | {figures} | {check} |", flush=True)


if __name__ == "__main__":
    main()
