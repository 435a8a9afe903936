"""Runs PyTorch's variants and alba in turn on the unsupervised jobs, and prints ratios.

All pretraining steps make their own views. alba's ViT time includes loading the model and decoding
the photographs; PyTorch's batch is in memory.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial

from timing import ALBA, HERE, PRETRAINING_BATCH_SIZES, TORCH_TUNING, capture_json_output


def time_simclr(args: argparse.Namespace, scratch: str) -> float:
    settings = ["dataset.size=1024", "embedding.epochs=1", "embedding.monitor=0"]
    command = [args.alba, "pretrain", "--dataset=cifar10", f"--out={scratch}/model", "--json"]
    result = capture_json_output(
        [*command, "--quiet", *(f"--set={setting}" for setting in settings)], {}
    )
    return float(result["images_per_second"])


def time_objective(method: str, args: argparse.Namespace, _scratch: str) -> float:
    command = [args.alba, "bench", "--job=full", f"--method={method}", f"--seconds={args.seconds}"]
    command += [f"--batch={PRETRAINING_BATCH_SIZES[method]}", "--json", "--quiet"]
    return float(capture_json_output(command, {})["jobs"][0]["images_per_second"])


def time_vit(args: argparse.Namespace, scratch: str) -> float:
    command = [args.alba, "embed", f"--dataset={args.photos}", f"--model={args.model}", "--json"]
    command += [f"--out={scratch}/E.npy", "--split=train", "--set=dataset.size=256", "--quiet"]
    result = capture_json_output(command, {"ALBA_CACHE": scratch})  # no row is cached there
    return float(result["rows"] / result["seconds"])


def time_clustergan(args: argparse.Namespace, _scratch: str) -> float:
    result = capture_json_output([args.alba, "bench", "--job=clustergan", "--json", "--quiet"], {})
    return float(result["jobs"][0]["images_per_second"])


# Beside the plain variant, each job has the one that may suit it better.
JOBS: dict[str, tuple[Callable[[argparse.Namespace, str], float], list[str]]] = {
    "simclr": (time_simclr, [""]),
    **{method: (partial(time_objective, method), [""]) for method in PRETRAINING_BATCH_SIZES},
    "vit": (time_vit, ["", "-compiled"]),
    "clustergan": (time_clustergan, ["", "-1thread"]),
}


def compare_job(args: argparse.Namespace, name: str, precisions: list[str]) -> str:
    run_alba, suffixes = JOBS[name]
    peer_rates: dict[str, list[float]] = {
        start + end: [] for start in precisions for end in suffixes
    }
    alba_rates = []
    for _ in range(args.repeats):
        for variant, rates in peer_rates.items():
            command = [sys.executable, HERE / "torch_unsupervised.py", name, variant, args.seconds]
            rates.append(capture_json_output(command, TORCH_TUNING))
        with tempfile.TemporaryDirectory() as scratch:
            alba_rates.append(run_alba(args, scratch))
    best, variant = max(
        (statistics.median(rates), variant) for variant, rates in peer_rates.items()
    )
    rate = statistics.median(alba_rates)
    return f"| {name} | {best:.1f} ({variant}) | {rate:.1f} | {rate / best:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--alba", default=ALBA)
    parser.add_argument("--photos", default="cifar10", help="256 or more images for the vit job")
    parser.add_argument("--model", help="the directory of a ViT-S/16, as `alba fetch` prints it")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()
    if "vit" in (args.jobs or JOBS) and not args.model:
        parser.error("the vit job needs --model")
    probe = [args.alba, "bench", "--job=clustergan", "--seconds=0", "--json", "--quiet"]
    precisions = sorted({"f32", capture_json_output(probe, {})["precision"]})
    print("| job | PyTorch's images a second | alba's | ratio |\n|:--|--:|--:|--:|")
    for name in args.jobs or JOBS:
        print(compare_job(args, name, precisions), flush=True)


if __name__ == "__main__":
    main()
