"""Loads a classifier that `alba train --out` saved into PyTorch, without alba.

    python saved_classifier.py model.safetensors photo.jpg...

Needs torch, torchvision, safetensors and Pillow. A head on a vision transformer also needs the
library that the transformer was published for: transformers or timm.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image, ImageOps
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

Json = dict[str, Any]


class Classifier(nn.Module):
    """Maps a batch of `preprocess` results to logits, one for each of `classes`.

    `embedder` is the location of the model's vision transformer, if it has moved.
    """

    def __init__(self, path: str, embedder: str | None = None) -> None:
        super().__init__()
        with safe_open(path, "pt") as file:
            self.description: Json = json.loads(file.metadata()["alba"])
        self.classes: list[str] = self.description["classes"]
        tensors = load_file(path)
        weight, bias = tensors.pop("fc.weight"), tensors.pop("fc.bias")
        self.fc = nn.Linear(weight.shape[1], weight.shape[0])
        self.fc.load_state_dict({"weight": weight, "bias": bias})
        self.features: nn.Module
        if "stem" in self.description:
            self.features = load_resnet(self.description["stem"], tensors)
        elif self.description["embedding"]["method"] == "vit":
            self.features = Transformer(self.description, embedder)
        else:
            methods = {"pixels": Pixels, "gradients": Gradients}
            self.features = methods[self.description["embedding"]["method"]]()
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        is_embedding = not self.description["model"].startswith("resnet")
        logits: Tensor = self.fc(F.normalize(features) if is_embedding else features)
        return logits

    def preprocess(self, image: Image.Image) -> Tensor:
        settings = self.description["preprocessing"]
        size, resize = settings["size"], settings["resize"]
        image.draft("RGB", (2 * resize, 2 * resize))  # alba decodes a large JPEG at this scale
        image = convert_to_rgb(image, self.description.get("bit_depth", 16))
        shape = [resize * side // min(image.size) for side in image.size]
        width, height = (resize, resize) if settings.get("squash") else shape
        image = image.resize((width, height), Image.Resampling[settings["interpolation"].upper()])
        round_offset = math.floor if getattr(self.features, "floors_crop", False) else round
        left, top = round_offset((width - size) / 2), round_offset((height - size) / 2)
        pixels = torch.tensor(np.array(image.crop((left, top, left + size, top + size)))) / 255
        if len(settings["mean"]) == 1:
            pixels = pixels @ torch.tensor([[0.299], [0.587], [0.114]])
        normalized = (pixels - torch.tensor(settings["mean"])) / torch.tensor(settings["std"])
        return normalized.permute(2, 0, 1)


def convert_to_rgb(image: Image.Image, bit_depth: int) -> Image.Image:
    """Returns the image upright and over white. `bit_depth` applies to 16-bit grey samples."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        samples = np.array(image)
        sample_depth = 2 * math.ceil(int(samples.max()).bit_length() / 2)
        white = 2 ** max(bit_depth, sample_depth, 8) - 1
        image = Image.fromarray(np.round(samples * (255 / white)).astype(np.uint8))
    background = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(background, image.convert("RGBA")).convert("RGB")


def load_resnet(stem: str, tensors: dict[str, Tensor]) -> nn.Module:
    if "layer1.0.conv3.weight" in tensors:
        model: nn.Module = torchvision.models.resnet50()
    elif "layer1.2.conv1.weight" in tensors:
        model = torchvision.models.resnet34()
    else:
        model = torchvision.models.resnet18()
    width, channel_count, size, _ = tensors["conv1.weight"].shape
    stride = 2 if stem == "imagenet" else 1
    model.conv1 = nn.Conv2d(channel_count, width, size, stride, size // 2, bias=False)
    if stem == "full":
        model.maxpool = nn.Identity()
    model.fc = nn.Identity()
    model.load_state_dict(tensors)
    return model


class Transformer(nn.Module):
    """The pretrained model that the description names, at the classifier's input size."""

    def __init__(self, description: Json, location: str | None) -> None:
        super().__init__()
        name = location or description["embedding"]["model"]
        path = Path(name if Path(name).exists() else download_model(name, description))
        weights_path = path / "model.safetensors" if path.is_dir() else path
        config = read_optional_json(weights_path.parent / "config.json")
        processor = read_optional_json(weights_path.parent / "preprocessor_config.json")
        self.floors_crop = bool(processor)
        self.is_timm = "model_type" not in config
        size = description["preprocessing"]["size"]
        if self.is_timm:
            self.model = load_timm_model(weights_path, config)
            self.model.patch_embed.strict_img_size = False
            positions, patch_size = self.model.pos_embed, self.model.patch_embed.patch_size[0]
            native_size = config.get("pretrained_cfg", {}).get("input_size", [224])[-1]
        else:
            import transformers

            self.model = transformers.AutoModel.from_pretrained(weights_path.parent).float()
            positions, patch_size = self.model.embeddings.position_embeddings, config["patch_size"]
            native_size = processor.get("crop_size") or processor.get("size", 224)
            native_size = max(native_size.values()) if type(native_size) is dict else native_size
        # The libraries leave positions of the right size as they are.
        sizes = [native_size, size] if description["embedding"].get("smooth") else [size]
        antialias = self.is_timm or "registers" in config["model_type"]
        for step_size in sizes:
            positions.data = resize_positions(positions.data, step_size // patch_size, antialias)
            antialias = True
        self.is_plain_vit = config.get("model_type") == "vit"

    def forward(self, images: Tensor) -> Tensor:
        options = {"interpolate_pos_encoding": True} if self.is_plain_vit else {}
        output = self.model(images, **options)
        features: Tensor = output if self.is_timm else output.last_hidden_state[:, 0]
        return features


def download_model(name: str, description: Json) -> str:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    return snapshot_download(
        repository,
        revision=description.get("embedder_commit") or revision or None,
        allow_patterns=["model.safetensors", "*.json"],
    )


def read_optional_json(path: Path) -> Json:
    return json.loads(path.read_text()) if path.exists() else {}


def load_timm_model(weights_path: Path, config: Json) -> Any:
    import timm

    tensors = load_file(weights_path)
    prefix = next(name for name in tensors if name.endswith("cls_token")).removesuffix("cls_token")
    tensors = {name.removeprefix(prefix): tensor for name, tensor in tensors.items()}
    width, _, patch_size, _ = tensors["patch_embed.proj.weight"].shape
    position_count = tensors["pos_embed"].shape[1]
    shape = {
        "img_size": math.isqrt(position_count) * patch_size,
        "patch_size": patch_size,
        "embed_dim": width,
        "num_heads": width // 64,
        "depth": sum(name.endswith(".attn.qkv.weight") for name in tensors),
        "mlp_ratio": len(tensors["blocks.0.mlp.fc1.bias"]) / width,
        "init_values": 1.0 if "blocks.0.ls1.gamma" in tensors else None,
        "reg_tokens": tensors["reg_token"].shape[1] if "reg_token" in tensors else 0,
        "no_embed_class": math.isqrt(position_count) ** 2 == position_count,
        "fc_norm": "fc_norm.weight" in tensors,
        "dynamic_img_size": False,
        "num_classes": 0,
    }
    pooling = {key: config[key] for key in ["global_pool"] if key in config}
    arguments = pooling | config.get("model_args", {}) | shape
    model = timm.create_model(config.get("architecture", "vit_small_patch16_224"), **arguments)
    model.load_state_dict({name: tensors[name] for name in model.state_dict()})
    return model


def resize_positions(positions: Tensor, grid_size: int, antialias: bool) -> Tensor:
    stored_size = math.isqrt(positions.shape[1])
    prefix, grid = positions.tensor_split([-(stored_size**2)], 1)
    grid = grid.mT.unflatten(2, (stored_size, stored_size))
    grid = F.interpolate(grid, grid_size, mode="bicubic", antialias=antialias)
    return torch.cat([prefix, grid.flatten(2).mT], 1)


class Pixels(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)


class Gradients(nn.Module):
    """Sobel gradients of the deskewed image in 8 directions, pooled every 4 pixels."""

    def forward(self, images: Tensor) -> Tensor:
        sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
        kernels = torch.stack([sobel, sobel.T])[:, None]
        dx, dy = F.conv2d(deskew_images(images), kernels, padding=1).split(1, 1)
        offsets = torch.atan2(dy, dx) * (4 / math.pi) - torch.arange(8)[:, None, None]
        bins = torch.hypot(dx, dy) * (1 - ((offsets + 4) % 8 - 4).abs()).clamp(min=0)
        distances = torch.arange(images.shape[-1]) - torch.arange(2, images.shape[-1], 4)[:, None]
        weights = torch.exp(-(distances**2) / 8) * (distances.abs() <= 6)
        return torch.einsum("ndyx,iy,jx->nijd", bins, weights, weights).sqrt().flatten(1)


def deskew_images(images: Tensor) -> Tensor:
    """Centres the mass, and shears the rows so that x and y are uncorrelated."""
    size = images.shape[-1]
    y, x = torch.meshgrid(*2 * [torch.arange(size) - (size - 1) / 2], indexing="ij")
    mass = images[:, 0] / (images.sum((2, 3))[..., None] + 1e-12)
    mean_y, mean_x, mean_yy, mean_xy = (
        (mass * values).sum((1, 2), keepdim=True) for values in (y, x, y * y, x * y)
    )
    variance = mean_yy - mean_y**2
    shear = torch.where(variance > 1e-3, (mean_xy - mean_x * mean_y) / variance, 0)
    grid = torch.stack([x + mean_x + shear * y, y + mean_y], -1)
    return F.grid_sample(images, grid * 2 / size, align_corners=False)


if __name__ == "__main__":
    classifier = Classifier(sys.argv[1])
    for image_path in sys.argv[2:]:
        with torch.no_grad():
            logits = classifier(classifier.preprocess(Image.open(image_path))[None])
        probability, label = logits[0].softmax(0).max(0)
        print(f"{image_path}\t{classifier.classes[label]}\t{probability:.6f}")
