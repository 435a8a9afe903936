"""The networks against PyTorch in double precision. Errors are relative, in the Euclidean norm."""

import copy
import json
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file
from samples import save, write_photos
from torch import nn
from torch_models import create_resnet
from torchvision import transforms


def compute_relative_error(actual, expected):
    expected = expected.detach().double()
    return float(
        (torch.as_tensor(actual).reshape(expected.shape) - expected).norm() / expected.norm()
    )


def randomize_batch_norms(model):
    """Gains of both signs, so that the stem pools both greatest and least values."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.weight.data.uniform_(0.5, 1.5).mul_(
                torch.randn_like(module.weight).add(1).sign()
            )
            module.bias.data.normal_(0, 0.2)
    return model


def convert_to_channels_first(images):
    return torch.from_numpy(images).double().permute(0, 3, 1, 2)


def compute_max_error(actual, expected):
    return max(
        (compute_relative_error(actual[name], value), name) for name, value in expected.items()
    )


def get_gradients(model):
    return {name: value.grad for name, value in model.named_parameters()}


def get_statistics(model):
    return {name: value for name, value in model.state_dict().items() if "running" in name}


@pytest.mark.parametrize(
    "architecture, stem, image_size, channels",
    [
        ("resnet18", "pooled", 32, 3),
        ("resnet18", "pooled", 28, 1),
        ("resnet18", "full", 20, 3),
        ("resnet18", "imagenet", 72, 3),
        ("resnet50", "pooled", 20, 3),
    ],
)
def test_resnet_through_ten_steps(run_driver, architecture, stem, image_size, channels):
    steps, batch, rate = 10, 12, 1e-4
    torch.manual_seed(0)
    model = randomize_batch_norms(create_resnet(stem, 10, channels, architecture)).double()
    for name, value in model.named_parameters():
        if name.endswith("bn3.weight"):
            value.data *= 0.2  # at full scale, 16 branches amplify rounding errors beyond any limit
    save(model, "start.safetensors")
    start = copy.deepcopy(model.state_dict())
    images = torch.randn(steps, batch, image_size, image_size, channels).numpy()
    labels = torch.randint(10, (steps, batch))
    run_driver(
        "classifier",
        architecture=architecture,
        stem=stem,
        classes=10,
        rate=rate,
        images=images,
        labels=labels.int().numpy(),
    )

    masks = torch.from_numpy(np.load("masks.npy")).reshape(steps, batch, -1)
    assert masks.unique().tolist() == [0, 2] and abs(masks.mean() - 1) < 0.02
    optimizer = torch.optim.SGD(model.parameters(), rate, 0.9, weight_decay=3e-4, nesterov=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    head, model.fc = model.fc, nn.Identity()
    model.add_module("head", head)
    errors = {}
    for step in range(steps):
        logits = head(model(convert_to_channels_first(images[step])) * masks[step])
        optimizer.zero_grad()
        F.cross_entropy(logits, labels[step]).backward()
        if step == 0:
            errors["logits"] = compute_relative_error(np.load("logits.npy"), logits)
            errors["statistics"] = compute_max_error(
                load_file("first.safetensors"), get_statistics(model)
            )[0]
            gradients = {
                name.replace("head", "fc"): value for name, value in get_gradients(model).items()
            }
            errors["gradients"] = compute_max_error(load_file("gradients.safetensors"), gradients)[
                0
            ]
        optimizer.step()
        schedule.step()

    errors["inference"] = compute_relative_error(
        np.load("features.npy"), model.eval()(convert_to_channels_first(images[-1]))
    )
    actual = load_file("end.safetensors")
    weights = {name.replace("head", "fc"): value for name, value in model.named_parameters()}
    errors["weights"] = compute_max_error(actual, weights)[0]
    errors["last statistics"] = compute_max_error(actual, get_statistics(model))[0]
    # How far the weights moved is the stricter test of the optimiser.
    errors["updates"] = max(
        compute_relative_error(actual[name] - start[name], value - start[name])
        for name, value in weights.items()
    )
    print(errors)
    # One ReLU whose input rounds to the other side of 0 moves a gradient by up to a percent.
    limits = {
        "logits": 1e-4,
        "statistics": 1e-4,
        "gradients": 2e-2,
        "inference": 2e-3,
        "weights": 1e-3,
        "last statistics": 2e-3,
        "updates": 1e-1,
    }
    assert {name: value for name, value in errors.items() if not value < limits[name]} == {}


def test_a_saved_model_gives_the_same_predictions_in_pytorch(alba):
    paths = write_photos("photos", 8)
    alba(
        "train",
        "--dataset=photos",
        "--out=model.safetensors",
        "--set=learner.stem=imagenet",
        "--set=learner.size=35",
        "--set=learner.epochs=3",
        "--set=learner.batch=8",
        "--set=precision=f32",
    )
    model = create_resnet("imagenet", 2).eval()
    model.load_state_dict(load_file("model.safetensors"))
    with safe_open("model.safetensors", "pt") as file:
        description = json.loads(file.metadata()["alba"])
    steps = description["preprocessing"]
    prepare = transforms.Compose(
        [
            transforms.Resize(steps["resize"]),
            transforms.CenterCrop(steps["size"]),
            transforms.ToTensor(),
            transforms.Normalize(steps["mean"], steps["std"]),
        ]
    )
    expected = model(torch.stack([prepare(Image.open(path)) for path in paths])).softmax(1)
    for row, probabilities in zip(
        alba("predict", "model.safetensors", "photos"), expected.tolist(), strict=True
    ):
        assert row["probability"] == pytest.approx(
            probabilities[description["classes"].index(row["label"])], abs=0.02
        )


@pytest.mark.parametrize("quick_start", [False, True])
def test_simclr_loss_and_gradients(run_driver, quick_start):
    pairs = 8
    torch.manual_seed(0)
    model = randomize_batch_norms(create_resnet("full", 1))
    model.fc = nn.Identity()
    model.head = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 128))
    save(model.double(), "start.safetensors")
    images = torch.randn(2 * pairs, 16, 16, 3).numpy()
    run_driver("simclr", stem="full", images=images, quick_start=quick_start)
    norm = (lambda x: F.batch_norm(x, None, None, training=True)) if quick_start else nn.Identity()
    z = F.normalize(
        norm(model.head[2](norm(model.head[0](model(convert_to_channels_first(images)))).relu()))
    )
    logits = (z @ z.T / 0.1).masked_fill(torch.eye(2 * pairs).bool(), -math.inf)
    anchors = 2 * pairs if quick_start else pairs
    loss = F.cross_entropy(logits[:anchors], torch.arange(2 * pairs).roll(pairs)[:anchors])
    loss.backward()
    assert np.load("loss.npy")[0] == pytest.approx(loss.item(), rel=1e-5)
    actual, expected = load_file("gradients.safetensors"), get_gradients(model)
    for name in ("head.0.bias", "head.2.bias") if quick_start else ():  # the norms cancel them
        assert actual[name].norm() < 1e-4 and expected.pop(name).norm() < 1e-4
    assert compute_max_error(actual, expected)[0] < 2e-2


def test_clustergan_gradients_with_the_penalty(run_driver):
    torch.manual_seed(0)
    nets = {}
    for name, inputs, outputs in (("generator", 9, 6), ("critic", 6, 1), ("encoder", 6, 9)):
        layers = [
            nn.Linear(inputs, 256),
            nn.LeakyReLU(0.2),
            nn.Linear(256, 256),
            nn.LeakyReLU(0.2),
            nn.Linear(256, outputs),
        ]
        nets[name] = nn.Sequential(*layers).double()
        save(nets[name], f"{name}.safetensors")
    real, mixes = torch.randn(64, 6), torch.rand(64, 1)
    run_driver("clustergan", real=real.numpy(), mixes=mixes.numpy())
    latents = torch.from_numpy(np.load("latents.npy")).double().reshape(64, 9)
    fake, critic = nets["generator"](latents), nets["critic"]

    mixed = (mixes * real + (1 - mixes) * fake).detach().requires_grad_()
    (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
    critic_loss = (
        critic(fake.detach()).mean()
        - critic(real.double()).mean()
        + 10 * (slope.norm(dim=1) - 1).square().mean()
    )
    critic_loss.backward()
    critic.requires_grad_(False)
    code = nets["encoder"](fake)
    recovery = F.mse_loss(code[:, :5], latents[:, :5]) + F.cross_entropy(
        code[:, 5:], latents[:, 5:]
    )
    pull = (fake - real[latents[:, 5:].argmax(1)]).square().sum(1).mean()
    generator_loss = 10 * recovery - critic(fake).mean() + 3 * pull
    generator_loss.backward()

    assert np.load("losses.npy") == pytest.approx(
        [critic_loss.item(), generator_loss.item()], rel=1e-5
    )
    for name, net in nets.items():
        actual = load_file(f"{name}.safetensors")
        for key, gradient in get_gradients(net).items():
            assert (actual[key] - gradient).norm() < 1e-4 * gradient.norm() + 1e-6, (name, key)
