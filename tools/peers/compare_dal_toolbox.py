"""Times dal-toolbox's strategies and `alba select` on one thread, in seconds of CPU time.

alba's time is that of the whole command, which reads its files and trains the linear head. The
peers start from memory with a trained head, and Refine's calibration training is skipped for them.
dal-toolbox is imported from a checkout, and needs `lightning` and `torchmetrics`.
"""

import argparse
import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from compare_selection import read_labels
from skactiveml import classifier, pool
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import ALBA

# The labeled count and the budget. BAIT's and Refine's peers are too slow for larger budgets.
CASES = {
    "bait": (96, 10),
    "dropquery": (200, 100),
    "alfamix": (200, 100),
    "tcm": (100, 100),
    "refine": (96, 10),
}


@dataclass
class Split:
    """Stands in for dal-toolbox's data module. A loader is a list of row indices."""

    labeled_indices: list[int]
    unlabeled_indices: list[int]

    def labeled_dataloader(self) -> tuple[list[int], list[int]]:
        return self.labeled_indices, self.labeled_indices

    def unlabeled_dataloader(self, subset_size: None = None) -> tuple[list[int], list[int]]:
        return self.unlabeled_indices, self.unlabeled_indices

    def __deepcopy__(self, memo: object) -> "Split":
        return Split(self.labeled_indices, self.unlabeled_indices)


class Head:
    """Stands in for dal-toolbox's model, with all outputs precomputed."""

    def __init__(self, rows: torch.Tensor, labels: torch.Tensor, labeled_count: int) -> None:
        fitted = LogisticRegression(C=100, tol=1e-6, max_iter=1000).fit(
            rows[:labeled_count].numpy(), labels[:labeled_count].numpy()
        )
        scale = rows.shape[1] ** 0.5  # gives a mean square of 1, as alba's BAIT does
        self.weights = torch.from_numpy(fitted.coef_).float() / scale
        self.biases = torch.from_numpy(fitted.intercept_).float()
        features = rows * scale
        self.outputs = {
            "features": features,
            "logits": self.forward_head(features),
            "labels": labels,
        }
        self.model = self

    def forward_head(self, features: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.biases, features, self.weights.T)

    def get_model_outputs(
        self, row_indices: list[int], output_types: list[str], device: str
    ) -> dict[str, torch.Tensor]:
        indices = torch.tensor(row_indices)
        return {name: self.outputs[name][indices] for name in output_types}

    def to(self, device: str) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def create_peers(checkout: Path) -> dict[str, Any]:
    sys.path += [str(checkout), str(checkout / "publications" / "cleaning_the_pool")]
    library = importlib.import_module("dal_toolbox.active_learning.strategies")
    ensembles = importlib.import_module("strategies")
    library.UncertaintyHerding._compute_temperature = lambda *arguments: np.float64(1)
    return {
        "bait": library.BaitSampling(lmb=0.2, grad_likelihood="binary_cross_entropy"),
        "dropquery": library.DropQuery(),
        "alfamix": library.AlfaMix(),
        "tcm": ensembles.TCM(),
        "refine": ensembles.Refine(),
    }


def time_skactiveml(name: str, rows: torch.Tensor, labels: torch.Tensor, budget: int) -> float:
    """NaN for a strategy that scikit-activeml lacks."""
    common = {"missing_label": -1, "random_state": 0}
    if name == "dropquery":
        model = classifier.SklearnClassifier(LogisticRegression(C=100), missing_label=-1)
        arguments = {"clf": model.fit(rows.numpy(), labels.numpy()), "fit_clf": False}
        strategy = pool.DropQuery(n_dropout_samples=3, **common)
    elif name == "tcm":
        arguments = {}
        strategy = pool.TypiClust(**common)
    else:
        return np.nan
    start = time.process_time()
    strategy.query(rows.numpy(), labels.numpy(), batch_size=budget, **arguments)
    return time.process_time() - start


def get_child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_alba(
    alba: str, name: str, rows: torch.Tensor, labels: torch.Tensor, budget: int
) -> tuple[float, list[int]]:
    with tempfile.TemporaryDirectory() as directory:
        np.save(f"{directory}/e.npy", rows.numpy())
        np.save(f"{directory}/y.npy", labels.numpy())
        flags = f"--strategy {name} --budget {budget} --embeddings e.npy --labels y.npy --threads 1"
        start = get_child_seconds()
        process = subprocess.run(
            [os.path.abspath(alba), "select", "--json", *flags.split()],
            cwd=directory,
            check=True,
            capture_output=True,
        )
        return get_child_seconds() - start, json.loads(process.stdout)["rows"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of github.com/dhuseljic/dal-toolbox")
    parser.add_argument("embeddings", help="as `alba embed` writes them")
    parser.add_argument(
        "labels", type=Path, help="the true labels, as .npy or CIFAR-10's directory"
    )
    parser.add_argument("strategies", nargs="*")
    parser.add_argument("--rows", type=int, default=20000, help="the size of the pool")
    parser.add_argument("--alba", default=ALBA)
    args = parser.parse_args()
    rows = torch.from_numpy(np.load(args.embeddings)[: args.rows])
    true_labels = read_labels(args.labels)[: len(rows)]
    peers = create_peers(args.checkout)
    torch.set_num_threads(1)
    threadpool_limits(1)

    print("| strategy | picks | dal-toolbox | scikit-activeml | alba | ratio | picks in common |")
    print("|:--" + "|--:" * 6 + "|")
    for name in args.strategies or CASES:
        labeled_count, budget = CASES[name]
        labels = true_labels.clone()
        labels[labeled_count:] = -1
        head = Head(rows, labels, labeled_count)
        split = Split(list(range(labeled_count)), list(range(labeled_count, len(rows))))
        start = time.process_time()
        peer_indices = peers[name].query(model=head, al_datamodule=split, acq_size=budget)
        peer_seconds = time.process_time() - start
        library_seconds = time_skactiveml(name, rows, labels, budget)
        seconds, indices = time_alba(args.alba, name, rows, labels, budget)
        ratio = np.nanmin([peer_seconds, library_seconds]) / seconds
        print(
            f"| {name} | {labeled_count} + {budget} | {peer_seconds:.2f} | {library_seconds:.2f} "
            f"| {seconds:.2f} | {ratio:.1f} | {len(set(peer_indices) & set(indices))} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
