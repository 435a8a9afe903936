"""MoCo v2, SwAV, SCAN and the autoencoder in PyTorch, written from their papers.

The oracle tests compare alba's steps with these, and the speed comparison times them. `settings`
has alba's options, and each `model` loads alba's saved file as it is.
"""

import copy
import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_models import create_resnet


def normalize_batch(values: Tensor) -> Tensor:
    return F.batch_norm(values.float(), None, None, training=True)


class Objective:
    view_count = 2
    model: Any
    optimizer: torch.optim.Optimizer

    def __init__(self, settings: dict[str, Any], layers: list[nn.Module]) -> None:
        self.settings = settings
        self.model = create_resnet(settings["stem"], 1)
        self.model.fc = nn.Identity()
        self.model.head = nn.Sequential(*layers)
        self.model.to(memory_format=torch.channels_last)

    def compute_loss(self, views: list[Tensor], epoch: int) -> Tensor:
        raise NotImplementedError

    def adjust_gradients(self, epoch: int) -> None:
        """Runs between the backward pass and the update."""

    def run_step(self, views: list[Tensor], epoch: int, bf16: bool = False) -> float:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = self.compute_loss(views, epoch)
        self.optimizer.zero_grad()
        loss.backward()
        self.adjust_gradients(epoch)
        self.optimizer.step()
        return loss.item()

    def create_sgd(self, weight_decay: float) -> None:
        rate = self.settings["learning_rate"]
        self.optimizer = torch.optim.SGD(
            self.model.parameters(), rate, 0.9, weight_decay=weight_decay, fused=True
        )

    def create_adam(self) -> None:
        rate, weight_decay = self.settings["learning_rate"], self.settings["weight_decay"]
        self.optimizer = torch.optim.Adam(
            self.model.parameters(), rate, weight_decay=weight_decay, fused=True
        )


class ProjectionObjective(Objective):
    normalizes_hidden = False

    def __init__(self, settings: dict[str, Any], dimension: int) -> None:
        hidden = settings["hidden"]
        super().__init__(
            settings, [nn.Linear(512, hidden), nn.ReLU(), nn.Linear(hidden, dimension)]
        )

    def project(self, head: nn.Sequential, features: Tensor) -> Tensor:
        quick_start = self.settings["quick_start"]
        hidden = head[0](features)
        if quick_start or self.normalizes_hidden:
            hidden = normalize_batch(hidden)
        output = head[2](hidden.relu())
        return F.normalize(normalize_batch(output) if quick_start else output.float())


class Moco(ProjectionObjective):
    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings, 256)
        self.key_model = copy.deepcopy(self.model).requires_grad_(False)
        self.queue = F.normalize(torch.randn(settings["queue"], 256))
        self.create_sgd(settings["weight_decay"])

    @torch.no_grad()
    def encode_keys(self, images: Tensor, epoch: int) -> Tensor:
        first, last = self.settings["momentum"], self.settings["final_momentum"]
        cosine = math.cos(math.pi * epoch / self.settings["epochs"])
        momentum = last + (first - last) * (1 + cosine) / 2
        for key, query in zip(self.key_model.parameters(), self.model.parameters(), strict=True):
            key.lerp_(query, 1 - momentum)
        group_count = 1 if self.settings["quick_start"] else min(len(images) // 8, 4)
        features = torch.cat([self.key_model(group) for group in images.chunk(group_count)])
        return self.project(self.key_model.head, features)

    def compute_loss(self, views: list[Tensor], epoch: int) -> Tensor:
        keys = self.encode_keys(views[0], epoch)
        queries = self.project(self.model.head, self.model(views[1]))
        if self.settings["quick_start"]:
            batch_logits, labels = queries @ keys.T, torch.arange(len(keys))
        else:
            batch_logits, labels = (queries * keys).sum(1, True), torch.zeros(len(keys)).long()
        logits = torch.cat([batch_logits, queries @ self.queue.T], 1)
        self.queue = torch.cat([keys, self.queue])[: len(self.queue)]
        return F.cross_entropy(logits / self.settings["temperature"], labels)


@torch.no_grad()
def compute_sinkhorn_codes(scores: Tensor, epsilon: float) -> Tensor:
    codes = torch.exp(scores.float() / epsilon).T
    codes /= codes.sum()
    prototype_count, sample_count = codes.shape
    for _ in range(3):
        codes /= codes.sum(1, True) * prototype_count
        codes /= codes.sum(0, True) * sample_count
    return codes.T * sample_count


class Swav(ProjectionObjective):
    normalizes_hidden = True

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings, 128)
        self.model.head.add_module("prototypes", nn.Linear(128, settings["prototypes"], False))
        self.queues = [torch.empty(0, 128)] * 2
        self.create_sgd(0)  # LARS applies the weight decay

    def compute_loss(self, views: list[Tensor], epoch: int) -> Tensor:
        settings, prototypes = self.settings, self.model.head.prototypes
        prototypes.weight.data = F.normalize(prototypes.weight.data)
        projections = self.project(self.model.head, self.model(torch.cat(views))).chunk(2)
        losses = []
        for view, (source, other) in enumerate([projections, projections[::-1]]):
            rows = torch.cat([source.detach(), self.queues[view]])
            is_full = len(self.queues[view]) == settings["queue"]
            balanced_rows = rows if is_full and epoch >= settings["queue_start"] else source
            codes = compute_sinkhorn_codes(prototypes(balanced_rows), settings["epsilon"])
            logits = prototypes(other) / settings["temperature"]
            losses.append(F.cross_entropy(logits, codes[: len(source)]))
            self.queues[view] = rows[: settings["queue"]]
        return torch.stack(losses).mean()

    @torch.no_grad()
    def adjust_gradients(self, epoch: int) -> None:
        is_frozen = epoch < self.settings["frozen_epochs"]
        rate, decay = self.optimizer.param_groups[0]["lr"], self.settings["weight_decay"]
        for weight in self.model.parameters():
            if weight is self.model.head.prototypes.weight and is_frozen:
                weight.grad.zero_()
            else:
                norm = weight.norm()
                local_rate = 0.02 * norm / (weight.grad.norm() + decay * norm)
                weight.grad.add_(weight, alpha=decay)
                if weight.ndim > 1:
                    weight.grad *= min(local_rate / rate, 1)


class Scan(Objective):
    """The second view is that of a neighbour."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings, [nn.Linear(512, settings["clusters"])])
        self.create_adam()

    def compute_loss(self, views: list[Tensor], _epoch: int) -> Tensor:
        logits: Tensor = self.model.head(self.model(torch.cat(views)))
        images, neighbors = logits.float().softmax(1).chunk(2)
        mean = images.mean(0)
        entropy = -(mean * mean.log()).sum()
        weight: float = self.settings["entropy_weight"]
        return -(images * neighbors).sum(1).log().mean() - weight * entropy


class Autoencoder(Objective):
    view_count = 1

    def __init__(self, settings: dict[str, Any]) -> None:
        layer_count = math.ceil(math.log2(settings["size"] / 4))
        self.map_size = math.ceil(settings["size"] / 2**layer_count)
        layers: list[nn.Module] = [nn.Linear(512, 64 * self.map_size**2)]
        for channels in [64] * (layer_count - 1) + [3]:
            layers += [nn.ReLU(), nn.ConvTranspose2d(64, channels, 4, 2, 1)]
        super().__init__(settings, layers)
        self.create_adam()

    def compute_loss(self, views: list[Tensor], _epoch: int) -> Tensor:
        head, size = self.model.head, self.settings["size"]
        maps = head[0](self.model(views[0])).view(-1, self.map_size, self.map_size, 64)
        output = head[1:](maps.permute(0, 3, 1, 2))
        return F.mse_loss(output[:, :, :size, :size].float(), views[0])


OBJECTIVES = {"moco": Moco, "swav": Swav, "scan": Scan, "autoencoder": Autoencoder}
