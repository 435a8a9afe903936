"""Measures the labelling workflow of docs/labelling.md, with a data set's labels as the annotator.

    alba embed --dataset cifar10 --out E.npy
    python tools/measure_labeling.py coverage cifar10 E.npy --budget 10

It runs the program on tiny stand-in images whose `file` embedding holds the data set's rows.
DATASET is cifar10, cifar100 or fashion-mnist in $ALBA_DATA, or `directory` for an embedding of a
directory that is sorted into classes.
"""

import argparse
import gzip
import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Result = dict[str, Any]
BUILD = Path(os.environ.get("ALBA_BUILD", Path(__file__).resolve().parents[1] / "build")).resolve()
SEEDS = range(1, 11)


def read_true_labels(dataset: str, embedding_path: Path) -> Array:
    """Returns the classes of the embedding's first rows."""
    data = Path(os.environ.get("ALBA_DATA", "."))
    if dataset == "cifar10":
        paths = sorted(data.glob("cifar-10-batches-bin/data_batch_*.bin"))
        return np.concatenate([np.fromfile(path, np.uint8)[::3073] for path in paths])
    if dataset == "cifar100":
        return np.fromfile(data / "cifar-100-binary/train.bin", np.uint8)[1::3074].copy()
    if dataset == "fashion-mnist":
        content = gzip.decompress((data / dataset / "train-labels-idx1-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=8)
    lines = embedding_path.with_suffix(".ids.txt").read_text().splitlines()
    return np.unique([Path(line).parent.name for line in lines], return_inverse=True)[1]


class Project:
    """A directory of images, named by row index, with its embedding and its own cache."""

    def __init__(self, directory: Path, rows: Array, labels: Array, flags: list[str]) -> None:
        self.directory = directory
        self.labels = labels
        self.flags = flags
        shutil.rmtree(directory / "cache/labels", ignore_errors=True)
        if not (directory / "images").exists():
            (directory / "images").mkdir()
            for row in range(len(rows)):
                image = b"P5 4 4 255\n" + row.to_bytes(16)
                (directory / f"images/{row:06}.pgm").write_bytes(image)
        np.save(directory / "rows.npy", rows)

    def run_command(self, *arguments: str, thread_count: int = 1) -> Result:
        shutil.rmtree(self.directory / "out", ignore_errors=True)
        embedding = json.dumps({"method": "file", "path": "rows.npy"})
        output = subprocess.check_output(
            [str(BUILD / "alba"), *arguments, *self.flags, f"--set=embedding={embedding}"]
            + [f"--threads={thread_count}", "--json", "--quiet"],
            cwd=self.directory,
            env=os.environ | {"ALBA_CACHE": str(self.directory / "cache")},
        )
        result: Result = json.loads(output)
        return result

    def write_labels(
        self,
        training_rows: Iterable[int],
        validation_rows: Iterable[int],
        skipped_rows: Iterable[int] = (),
    ) -> str:
        lines = ["file,label,alba_split"] + [f"{row:06}.pgm,?," for row in skipped_rows]
        for split, rows in {"train": training_rows, "validation": validation_rows}.items():
            lines += [f"{row:06}.pgm,class{self.labels[row]},{split}" for row in rows]
        (self.directory / "labels.csv").write_text("\n".join(lines))
        return "--labels=labels.csv"

    def compute_true_accuracy(self, training_rows: list[int], rows: range, seed: int) -> float:
        """On those of `rows` that are not trained on. A sample of all of them is exact."""
        other_rows = set(range(len(self.labels))) - set(training_rows)
        flag = self.write_labels(training_rows, other_rows & set(rows), other_rows - set(rows))
        shutil.rmtree(self.directory / "cache/labels", ignore_errors=True)
        result = self.run_command("train", "--dataset=images", flag, f"--seed={seed}")
        shutil.rmtree(self.directory / "cache/labels", ignore_errors=True)
        return float(result["accuracy"])


def parse_rows(file_names: Iterable[str]) -> list[int]:
    return [int(Path(name).stem) for name in file_names]


def create_projects(options: argparse.Namespace, directory: Path) -> Iterator[tuple[int, Project]]:
    """Yields a random pool for each seed."""
    labels = read_true_labels(options.dataset, options.embedding)
    embedding = np.load(options.embedding, mmap_mode="r")
    flags = [f"--set={assignment}" for assignment in options.set]
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        pool = rng.choice(len(labels), options.pool, replace=options.pool > len(labels))
        rows = embedding[pool]
        if options.pool > len(labels):  # noise keeps repeated rows distinct
            rows = rows + 0.01 * rng.standard_normal(rows.shape, np.float32)
        yield seed, Project(directory, rows, labels[pool], flags)


def compute_plain_width(accuracy: float, sample_count: int) -> float:
    """The width of Wilson's interval without strata."""
    shrinkage = 1.96**2 / sample_count
    return float(
        np.sqrt(4 * shrinkage * accuracy * (1 - accuracy) + shrinkage**2) / (1 + shrinkage)
    )


def measure_coverage(options: argparse.Namespace, directory: Path) -> None:
    """Each of a seed's 20 rounds has a new validation set, or with --reuse that of the first."""
    records = []
    for seed, project in create_projects(options, directory):
        training_rows: list[int] = []
        validation_rows: list[int] = []
        for round_index in range(21):
            round_seed = 20 * (seed - 1) + max(round_index, 1)
            draws_validation = round_index == 0 or not options.reuse
            result = project.run_command(
                *["query", "images", "--out=out", f"--budget={options.budget}"],
                project.write_labels(training_rows, validation_rows),
                f"--validation={options.validation if draws_validation else 0}",
                f"--seed={round_seed if round_index else 1000 + seed}",
            )
            if round_index > 0:
                estimate = result["validation"]
                accuracy = project.compute_true_accuracy(
                    training_rows, range(options.pool), round_seed
                )
                plain_width = compute_plain_width(estimate["accuracy"], options.validation)
                records.append([accuracy, estimate["accuracy"], *estimate["interval"], plain_width])
            training_rows += parse_rows(result["picks"])
            validation_rows = parse_rows(result.get("validation_picks", [])) or validation_rows
    truth, estimates, lower, upper, plain_widths = np.array(records).T
    print(
        f"covered {((lower <= truth) & (truth <= upper)).sum()} of {len(truth)};",
        f"accuracy {100 * truth.min():.1f} to {100 * truth.max():.1f};",
        f"bias {100 * (estimates - truth).mean():+.2f};",
        f"width {100 * (upper - lower).mean():.1f}, without strata {100 * plain_widths.mean():.1f}",
    )


def measure_stopping(options: argparse.Namespace, directory: Path) -> None:
    """Prints each seed's first plateau in 20 rounds, and what twice its labels then gain.

    Accuracy is measured on a third of the pool, which the strategy cannot select.
    """
    test_rows = range(options.pool // 3)
    for seed, project in create_projects(options, directory):
        training_rows: list[int] = []
        validation_rows: list[int] = []
        plateau_size = 0
        for round_index in range(41):
            result = project.run_command(
                *["query", "images", "--out=out", f"--budget={options.budget}", f"--seed={seed}"],
                project.write_labels(training_rows, validation_rows, test_rows),
                f"--validation={0 if round_index else options.validation}",
            )
            plateau_size = plateau_size or len(training_rows) * result.get("plateau", False)
            training_rows += parse_rows(result["picks"])
            validation_rows += parse_rows(result.get("validation_picks", []))
            if len(training_rows) >= (2 * plateau_size or 21 * options.budget):
                break
        sizes = [plateau_size, 2 * plateau_size] if plateau_size else [20 * options.budget]
        accuracies = {
            size: round(
                100 * project.compute_true_accuracy(training_rows[:size], test_rows, seed), 1
            )
            for size in sizes
        }
        print(f"seed {seed}: {'a' if plateau_size else 'no'} plateau; {accuracies}", flush=True)


def measure_audit(options: argparse.Namespace, directory: Path) -> None:
    """Flips 50 of 500 labels, which --strategy selects in five rounds."""
    found_counts = []
    for seed, project in create_projects(options, directory):
        rows: list[int] = []
        for _ in range(5):
            result = project.run_command(
                *["query", "images", "--out=out", "--budget=100", f"--seed={seed}"],
                project.write_labels(rows, []),
                f"--strategy={options.strategy}",
            )
            rows += parse_rows(result["picks"])
        rng = np.random.default_rng([seed, 1])
        flipped_rows = rng.choice(rows, 50, replace=False)
        class_count = int(project.labels.max()) + 1
        offsets = rng.integers(1, class_count, len(flipped_rows))
        project.labels[flipped_rows] = (project.labels[flipped_rows] + offsets) % class_count
        flag = project.write_labels(rows, [])
        result = project.run_command("audit", "images", flag, "--out=out", "--top=50")
        suspects = parse_rows(suspect["file"] for suspect in result["suspects"])
        found_counts.append(int(np.isin(suspects, flipped_rows).sum()))
    print(f"of 50 flipped labels, the top 50 hold {found_counts}: {2 * np.mean(found_counts):.1f}%")


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_speed(options: argparse.Namespace, directory: Path) -> None:
    """Times three rounds of one seed. The first also reads the images."""
    _, project = next(create_projects(options, directory))
    training_rows: list[int] = []
    validation_rows: list[int] = []
    for round_number in range(1, 4):
        flag = project.write_labels(training_rows, validation_rows)
        start_seconds, start_cpu_seconds = time.monotonic(), get_child_cpu_seconds()
        result = project.run_command(
            *["query", "images", "--out=out", f"--budget={options.budget}", flag],
            f"--validation={0 if validation_rows else options.validation}",
            thread_count=options.threads,
        )
        print(
            f"round {round_number}: {time.monotonic() - start_seconds:.1f} s,",
            f"{get_child_cpu_seconds() - start_cpu_seconds:.1f} s of CPU time",
        )
        training_rows += parse_rows(result["picks"])
        validation_rows += parse_rows(result.get("validation_picks", []))


def main() -> None:
    studies = {
        "coverage": measure_coverage,
        "stopping": measure_stopping,
        "audit": measure_audit,
        "speed": measure_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("dataset", choices=["cifar10", "cifar100", "fashion-mnist", "directory"])
    parser.add_argument("embedding", type=Path)
    parser.add_argument("--pool", type=int, default=2000, help="images in each project")
    parser.add_argument("--budget", type=int, default=10, help="images in each round")
    parser.add_argument("--validation", type=int, default=100, help="validation images")
    parser.add_argument("--reuse", action="store_true", help="coverage: keep one validation set")
    parser.add_argument("--strategy", default="random", help="audit: selects the labelled images")
    parser.add_argument("--threads", type=int, default=2, help="speed: the thread count")
    parser.add_argument("--set", action="append", default=[], help="passed to alba")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        studies[options.study](options, Path(directory))


if __name__ == "__main__":
    main()
