"""Files for the product to read."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file


def perturb_parameters(model):
    """Fresh models are close to the identity, which would hide most faults."""
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data += 0.06 * torch.randn_like(parameter)
    return model.eval()


def save(model, path):
    save_file(
        {name: value.float().contiguous() for name, value in model.state_dict().items()}, path
    )


def write_photos(directory, count):
    rng = np.random.default_rng(0)
    paths = [Path(directory) / "ab"[i % 2] / f"{i}.png" for i in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(rng.integers(0, 256, (9, 11, 3), dtype=np.uint8))
        coarse.resize(tuple(rng.integers(40, 130, 2)), Image.Resampling.BICUBIC).save(path)
    return sorted(paths)
