"""Times one PyTorch variant of a pretraining, ViT-S/16 or ClusterGAN, and prints its rate."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from timing import PRETRAINING_BATCH_SIZES, measure_rate
from torch import Tensor, nn
from torch_models import create_resnet
from torch_objectives import OBJECTIVES
from torchvision import transforms

Job = tuple[Callable[[], None], int]  # a step, and the images that it takes


def create_autocast(variant: str) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled="bf16" in variant)


def compile_model(model: nn.Module, variant: str) -> Callable[[Tensor], Tensor]:
    return torch.compile(model) if "compiled" in variant else model


def create_view_loader(method: str, batch: int) -> Callable[[int], Tensor]:
    """The result makes the given number of augmented views of each of `batch` random images."""
    pixels = np.random.default_rng(0).integers(0, 256, (batch, 32, 32, 3), dtype=np.uint8)
    images = [Image.fromarray(image) for image in pixels]
    contrastive = [
        transforms.RandomResizedCrop(32, (0.2, 1)),
        transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8),
        transforms.RandomGrayscale(0.2),
    ]
    changes = {"scan": [transforms.RandAugment(4)], "autoencoder": [transforms.RandomCrop(32, 4)]}
    cutout = [transforms.RandomErasing(1, (0, 0.25), (1, 1))] if method == "scan" else []
    view = transforms.Compose(
        [
            *changes.get(method, contrastive),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize([0.5] * 3, [0.25] * 3),
            *cutout,
        ]
    )

    def load_views(view_count: int) -> Tensor:
        views = torch.stack([view(image) for image in images * view_count])
        return views.contiguous(memory_format=torch.channels_last)

    return load_views


# The values of the paper recipes on which a step's cost depends, and the rate of `alba bench`.
SETTINGS: dict[str, Any] = {
    "stem": "full",
    "size": 32,
    "epochs": 200,
    "learning_rate": 0.001,
    "weight_decay": 1e-4,
    "temperature": 0.2,
    "quick_start": False,
    "hidden": 2048,
}
METHOD_SETTINGS: dict[str, dict[str, Any]] = {
    "moco": {"queue": 32768, "momentum": 0.99, "final_momentum": 0.999},
    "swav": {
        "prototypes": 3000,
        "frozen_epochs": 2,
        "epsilon": 0.05,
        "queue": 3840,
        "queue_start": 50,
    },
    "scan": {"clusters": 10, "entropy_weight": 5},
    "autoencoder": {"weight_decay": 0},
}


def create_objective_step(method: str, variant: str) -> Job:
    batch = PRETRAINING_BATCH_SIZES[method]
    objective = OBJECTIVES[method](SETTINGS | METHOD_SETTINGS[method])
    load_views = create_view_loader(method, batch)

    def step() -> None:
        views = load_views(objective.view_count).split(batch)
        objective.run_step(list(views), 0, "bf16" in variant)

    return step, batch


def create_simclr_step(variant: str) -> Job:
    batch = 512
    backbone = create_resnet("full", 512)  # its last layer is the head's first
    model = nn.Sequential(backbone, nn.ReLU(), nn.Linear(512, 128))
    model.to(memory_format=torch.channels_last)
    forward = compile_model(model, variant)
    optimizer = torch.optim.SGD(model.parameters(), 0.4, 0.9, weight_decay=1e-4, fused=True)
    load_views = create_view_loader("simclr", batch)

    def step() -> None:
        with create_autocast(variant):
            projections = forward(load_views(2))
        unit = F.normalize(projections.float())
        logits = (unit[:batch] @ unit.T / 0.1).fill_diagonal_(-torch.inf)
        optimizer.zero_grad()
        F.cross_entropy(logits, torch.arange(batch, 2 * batch)).backward()
        optimizer.step()

    return step, batch


def create_vit_step(variant: str) -> Job:
    batch = 8
    forward = compile_model(
        timm.create_model("vit_small_patch16_224", num_classes=0).eval(), variant
    )
    images = torch.randn(batch, 3, 224, 224)

    def step() -> None:
        with torch.no_grad(), create_autocast(variant):
            forward(images)

    return step, batch


def create_perceptron(inputs: int, outputs: int) -> nn.Module:
    hidden = [nn.Linear(inputs, 256), nn.LeakyReLU(0.2), nn.Linear(256, 256), nn.LeakyReLU(0.2)]
    return nn.Sequential(*hidden, nn.Linear(256, outputs))


def create_clustergan_step(variant: str) -> Job:
    batch, turns, points = 64, 5, torch.randn(1000, 10) * 0.3
    generator, critic, encoder = (
        create_perceptron(15, 10),
        create_perceptron(10, 1),
        create_perceptron(10, 15),
    )
    coders = [*generator.parameters(), *encoder.parameters()]
    critic_optimizer, coder_optimizer = (
        torch.optim.Adam(weights, 1e-4, (0.5, 0.9), fused=True)
        for weights in (list(critic.parameters()), coders)
    )

    def sample_latents() -> Tensor:
        return torch.cat(
            [0.1 * torch.randn(batch, 5), F.one_hot(torch.randint(10, (batch,)), 10)], 1
        )

    def update_critic() -> None:
        real = points[torch.randint(len(points), (batch,))]
        with torch.no_grad():
            fake = generator(sample_latents()).float()
        mixed = torch.lerp(fake, real, torch.rand(batch, 1)).requires_grad_()
        (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
        scores = critic(torch.cat([fake, real]))
        penalty = (slope.norm(dim=1) - 1).square().mean()
        critic_optimizer.zero_grad()
        (scores[:batch].mean() - scores[batch:].mean() + 10 * penalty).backward()
        critic_optimizer.step()

    def update_generator() -> None:
        latent = sample_latents()
        fake = generator(latent)
        code = encoder(fake).float()
        recovery = F.mse_loss(code[:, :5], latent[:, :5]) + F.cross_entropy(
            code[:, 5:], latent[:, 5:]
        )
        coder_optimizer.zero_grad()
        (10 * recovery - critic(fake).mean()).backward(inputs=coders)
        coder_optimizer.step()

    def step() -> None:
        for turn in [update_critic] * turns + [update_generator]:
            with create_autocast(variant):
                turn()

    return step, batch * turns


JOBS: dict[str, Callable[[str], Job]] = {
    "simclr": create_simclr_step,
    **{method: partial(create_objective_step, method) for method in OBJECTIVES},
    "vit": create_vit_step,
    "clustergan": create_clustergan_step,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("variant", help="f32 or bf16, then any of -compiled and -1thread")
    parser.add_argument("seconds", type=float)
    args = parser.parse_args()
    if "1thread" in args.variant:
        torch.set_num_threads(1)
    print(measure_rate(*JOBS[args.job](args.variant), args.seconds))


if __name__ == "__main__":
    main()
