"""Ten optimiser steps of each pretraining objective against PyTorch, and SCAN's augmentations."""

import math

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from safetensors.torch import load_file
from torch_objectives import OBJECTIVES

STEP_COUNT = 10
COMMON = {"stem": "pooled", "size": 8, "epochs": STEP_COUNT, "batch": 8, "weight_decay": 0.01}
PROJECTION = {"temperature": 0.2, "hidden": 48, "quick_start": False, "learning_rate": 1e-5}
MOCO = PROJECTION | {"method": "moco", "queue": 40, "momentum": 0.5, "final_momentum": 0.9}
SWAV = PROJECTION | {"method": "swav", "prototypes": 12, "epsilon": 0.05, "frozen_epochs": 2}
CASES = {
    "moco": MOCO | {"batch": 16},
    "moco-quick-start": MOCO | {"quick_start": True},
    "swav": SWAV | {"queue": 20, "queue_start": 5},
    "scan": {"method": "scan", "clusters": 5, "entropy_weight": 5, "learning_rate": 1e-6},
    "autoencoder": {"method": "autoencoder", "size": 10, "learning_rate": 1e-5},
}


def compute_learning_rate(settings, step):
    rate = settings["learning_rate"]
    if settings["method"] == "scan":
        return rate
    return rate / 1000 + (rate - rate / 1000) * (1 + math.cos(math.pi * step / STEP_COUNT)) / 2


def compute_update_error(actual, expected, start, names):
    """The error of the tensors' change over the training, relative to that change."""
    error = sum((actual[name] - expected[name]).square().sum() for name in names)
    return (
        float(error / sum((expected[name] - start[name]).square().sum() for name in names)) ** 0.5
    )


@pytest.mark.parametrize("case", CASES)
def test_objective_through_ten_steps(run_driver, case):
    settings = COMMON | CASES[case]
    torch.manual_seed(0)
    objective = OBJECTIVES[settings["method"]](settings)
    size = settings["size"]
    images = torch.randn(STEP_COUNT, objective.view_count, settings["batch"], size, size, 3)
    run_driver("pretraining", images=images.flatten(0, 2).numpy(), **settings)

    start = load_file("start.safetensors")
    objective.model.load_state_dict(start)
    if settings["method"] == "moco":
        objective.key_model.load_state_dict(start)
        queue = np.load("state.npy")[-objective.queue.numel() :]
        objective.queue = torch.from_numpy(queue).view_as(objective.queue)
    losses = []
    for step, views in enumerate(images.permute(0, 1, 2, 5, 3, 4)):
        objective.optimizer.param_groups[0]["lr"] = compute_learning_rate(settings, step)
        losses.append(objective.run_step(list(views), step))

    actual, expected = load_file("end.safetensors"), objective.model.state_dict()
    weights = [name for name, _ in objective.model.named_parameters()]
    groups = {name: [name] for name in weights if name.startswith("head") and "weight" in name}
    groups["head"] = [name for name in weights if name.startswith("head") and "bias" in name]
    groups["backbone"] = [name for name in weights if not name.startswith("head")]
    groups["statistics"] = [name for name in expected if "running" in name]
    errors = {
        group: compute_update_error(actual, expected, start, names)
        for group, names in groups.items()
    }
    print(np.abs(np.load("losses.npy") / losses - 1).max(), errors)
    assert np.load("losses.npy") == pytest.approx(losses, rel=1e-3)
    assert {group: error for group, error in errors.items() if not error < 0.05} == {}


def transform_affine(*coefficients):
    return lambda image: image.transform(image.size, Image.Transform.AFFINE, coefficients)


# By RandAugmentOperation: the magnitude, and Pillow's operation.
OPERATIONS = {
    1: (0, ImageOps.autocontrast),
    2: (0, ImageOps.equalize),
    3: (100, lambda image: ImageOps.solarize(image, 100)),
    4: (5.5, lambda image: ImageOps.posterize(image, 5)),
    5: (0.3, lambda image: ImageEnhance.Color(image).enhance(0.3)),
    6: (0.3, lambda image: ImageEnhance.Contrast(image).enhance(0.3)),
    7: (0.3, lambda image: ImageEnhance.Brightness(image).enhance(0.3)),
    8: (0.3, lambda image: ImageEnhance.Sharpness(image).enhance(0.3)),
    9: (21, lambda image: image.rotate(21)),
    10: (0.09, transform_affine(1, 0.09, 0, 0, 1, 0)),
    11: (-0.09, transform_affine(1, 0, 0, -0.09, 1, 0)),
    12: (0.09, transform_affine(1, 0, 0.09 * 32, 0, 1, 0)),
    13: (-0.09, transform_affine(1, 0, 0, 0, 1, -0.09 * 32)),
}


def test_randaugment_operations_match_pillow(run_driver):
    image = Image.fromarray(np.random.default_rng(0).integers(30, 200, (32, 32, 3), dtype=np.uint8))
    image.save("image.png")
    for operation, (amount, apply) in OPERATIONS.items():
        run_driver("picture", file="image.png", operation=operation, amount=amount)
        assert np.abs(np.load("pixels.npy") - np.asarray(apply(image))).max() < 1.5, operation
