"""Runs PyTorch's variants and `alba train` in turn, and prints alba's ratios to the best variant.

alba's times include batching, augmentation and the decoding of photographs; PyTorch's do not.
"""

import argparse
import statistics
import sys
from dataclasses import dataclass
from typing import Any

from timing import ALBA, HERE, TORCH_TUNING, capture_json_output

AVX2_ONLY = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass
class Job:
    stem: str = "pooled"
    size: int = 32
    batch: int = 100
    threads: int = 0  # all
    avx2: bool = False


JOBS = {
    "pooled": Job(),
    "full": Job("full"),
    "imagenet": Job("imagenet", 224, 50),
    "avx2": Job(avx2=True),
    "batch-10": Job(batch=10),
    "batch-37": Job(batch=37),
    "batch-512": Job(batch=512),
    "28px": Job(size=28),
    "64px": Job(size=64),
    "96px": Job(size=96),
    "1-thread": Job(threads=1),
}


def capture_output(command: list[str], job: Job, extra: dict[str, str]) -> Any:
    environment = extra | (AVX2_ONLY if job.avx2 else {})
    if job.threads:
        environment["OMP_NUM_THREADS"] = str(job.threads)
    return capture_json_output(command, environment)


def run_alba(args: argparse.Namespace, job: Job, images: int) -> Any:
    steps = max(images // job.batch, 3)
    settings = [
        f"learner.stem={job.stem}",
        f"learner.size={job.size}",
        f"learner.batch={job.batch}",
        "learner.epochs=1",
        f"dataset.test_size={steps * job.batch}",
    ]
    dataset = args.photos if job.stem == "imagenet" and args.photos else "cifar10"
    command = [
        args.alba,
        "train",
        "--dataset",
        dataset,
        "--labeled",
        str(steps * job.batch),
        "--json",
        "--quiet",
    ]
    return capture_output(command + [f"--set={setting}" for setting in settings], job, {})


def compare_job(args: argparse.Namespace, name: str, has_bf16: bool) -> str:
    job = JOBS[name]
    variants = args.variants or ["f32", "f32-nhwc"] + ["bf16-nhwc"] * (has_bf16 and not job.avx2)
    peer_runs: dict[str, list[Any]] = {variant: [] for variant in variants}
    alba_runs = []
    for _ in range(args.repeats):
        for variant, runs in peer_runs.items():
            argv = [
                sys.executable,
                HERE / "torch_job.py",
                variant,
                job.stem,
                job.size,
                job.batch,
                args.seconds,
            ]
            runs.append(capture_output([str(argument) for argument in argv], job, TORCH_TUNING))
        fastest = max(runs[-1].get("train", 0) for runs in peer_runs.values())
        alba_runs.append(run_alba(args, job, min(int(3 * fastest * args.seconds), 3000)))

    cells = [name]
    for kind, key in (("train", "images_per_second"), ("infer", "inference_images_per_second")):
        best, variant = max(
            (statistics.median(run.get(kind, 0) for run in runs), variant)
            for variant, runs in peer_runs.items()
        )
        rate = statistics.median(run[key] for run in alba_runs)
        cells += [f"{best:.1f} ({variant})", f"{rate:.1f}", f"{rate / best:.2f}"]
    maximum = max(run["peak_memory_bytes"] for run in alba_runs)
    minimum = min(run["bytes"] for runs in peer_runs.values() for run in runs if "bytes" in run)
    cells.append(f"{minimum / 1e6:.0f}, {maximum / 1e6:.0f}")
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--alba", default=ALBA)
    parser.add_argument(
        "--photos", help="an image directory for the imagenet job (default: CIFAR-10, enlarged)"
    )
    parser.add_argument(
        "--variants", nargs="+", help="see torch_job.py; add f32-nhwc-compiled to try torch.compile"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4)
    args = parser.parse_args()
    machine = run_alba(args, Job(), 0)["machine"]
    print(f"{machine['cpu']} ({machine['isa']}), {machine['threads']} threads; images a second\n")
    print("| job | PyTorch trains | alba | ratio | PyTorch infers | alba | ratio | MB of each |")
    print("|:--" + "|--:" * 7 + "|")
    for name in args.jobs or JOBS:
        print(compare_job(args, name, machine["precision"] == "bf16"), flush=True)


if __name__ == "__main__":
    main()
