"""torchvision's ResNets with alba's three stems. alba's saved models load into it as they are."""

import torchvision
from torch import nn


def create_resnet(
    stem: str, classes: int, channels: int = 3, architecture: str = "resnet18"
) -> nn.Module:
    model: nn.Module = torchvision.models.get_model(architecture, num_classes=classes)
    size, stride = (7, 2) if stem == "imagenet" else (3, 1)
    model.conv1 = nn.Conv2d(channels, 64, size, stride, size // 2, bias=False)
    if stem == "full":
        model.maxpool = nn.Identity()
    return model
