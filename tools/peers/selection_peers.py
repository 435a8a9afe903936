"""Tight PyTorch and scikit-learn versions of the query strategies, and scikit-activeml's.

Products go to PyTorch's BLAS or to NumPy's. Rows of `z` have length 1.
Labels are -1 where unknown.
"""

import heapq
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from skactiveml import pool
from sklearn.cluster import KMeans
from torch import Tensor

BLOCK = 512
THREADS = torch.get_num_threads()
in_numpy = False


def use_numpy(is_enabled: bool) -> None:
    """With NumPy's BLAS, PyTorch keeps to one thread, since two pools of threads would fight."""
    global in_numpy
    in_numpy = is_enabled
    torch.set_num_threads(1 if is_enabled else THREADS)


def multiply_matrices(a: Tensor, b: Tensor) -> Tensor:
    return torch.from_numpy(a.numpy() @ b.numpy()) if in_numpy else a @ b


def compute_nearest_distances(x: Tensor, centers: Tensor) -> Tensor:
    """Each row's squared distance to the nearest centre."""
    squares = centers.square().sum(1)
    minimum = [
        multiply_matrices(-2 * part, centers.T).add_(squares).amin(1) for part in x.split(BLOCK)
    ]
    return torch.cat(minimum) + x.square().sum(1)


def compute_kmeans_inertia(z: Tensor, clusters: int) -> float:
    """The bulk of TypiClust."""
    return float(KMeans(clusters, n_init=1, random_state=0).fit(z.numpy()).inertia_)


def build_probcover_graph(z: Tensor, delta: float) -> NDArray[np.intp]:
    """The bulk of ProbCover."""
    min_cosine = 1 - delta**2 / 2
    return np.concatenate(
        [
            np.flatnonzero(multiply_matrices(part, z.T).numpy() > min_cosine)
            for part in z.split(BLOCK)
        ]
    )


def select_coreset(x: Tensor, labels: Tensor, budget: int) -> list[int]:
    squares, distances, selected_indices = (
        x.square().sum(1),
        compute_nearest_distances(x, x[labels >= 0]),
        [],
    )
    for _ in range(budget):
        selected_indices.append(selected_index := int(distances.argmax()))
        distances = torch.minimum(
            distances,
            squares + squares[selected_index] - 2 * multiply_matrices(x, x[selected_index]),
        )
    return selected_indices


def select_badge(x: Tensor, probabilities: Tensor, budget: int) -> list[int]:
    residuals = probabilities - torch.eye(probabilities.shape[1])[probabilities.argmax(1)]
    squares = residuals.square().sum(1) * x.square().sum(1)
    selected_indices, distances = [int(squares.argmax())], torch.full_like(squares, torch.inf)
    while len(selected_indices) < budget:
        products = (residuals @ residuals[selected_indices[-1]]) * multiply_matrices(
            x, x[selected_indices[-1]]
        )
        distances = torch.minimum(
            distances, (squares + squares[selected_indices[-1]] - 2 * products).clamp_(min=0)
        )
        sums = distances.double().cumsum(0)
        selected_indices.append(int(torch.searchsorted(sums, torch.rand(()) * sums[-1])))
    return selected_indices


def compute_coverage(z: Tensor, centers: Tensor, scale: float) -> Tensor:
    return (-compute_nearest_distances(z, centers) / scale**2).exp()


def compute_herding_gain(
    z: Tensor, labels: Tensor, weights: Tensor, scale: float, rows: list[int]
) -> float:
    """How much `rows` add to the weighted coverage of the labelled rows."""
    increase = compute_coverage(z, z[rows], scale) - compute_coverage(z, z[labels >= 0], scale)
    return float(increase.clamp(min=0) @ weights)


def select_herding(
    z: Tensor, labels: Tensor, weights: Tensor, scale: float, budget: int
) -> list[int]:
    """Lazy greedy, with stale gains refreshed in blocks."""
    sharpness = 2 / scale**2
    cover = compute_coverage(z, z[labels >= 0], scale)

    def compute_kernel(rows: list[int]) -> Tensor:
        return multiply_matrices(sharpness * z[rows], z.T).sub_(sharpness).exp_()

    def compute_gains(rows: list[int]) -> list[float]:
        return (compute_kernel(rows).sub_(cover).clamp_(min=0) @ weights).tolist()

    heap = [(-np.inf, int(row), -1) for row in (labels < 0).nonzero()]
    selected_indices: list[int] = []
    while len(selected_indices) < budget:
        if heap[0][2] == len(selected_indices):
            selected_indices.append(heapq.heappop(heap)[1])
            cover = torch.maximum(cover, compute_kernel(selected_indices[-1:])[0])
            continue
        rows = [
            heapq.heappop(heap)[1] for _ in range(min(len(heap), 96 if selected_indices else BLOCK))
        ]
        for row, gain in zip(rows, compute_gains(rows), strict=True):
            heapq.heappush(heap, (-gain, row, len(selected_indices)))
    return selected_indices


def select_with_skactiveml(
    name: str, x: Tensor, labels: Tensor, budget: int, **options: object
) -> NDArray[np.int64]:
    strategy: Callable[..., pool.CoreSet] = getattr(pool, name)
    selected_indices = strategy(missing_label=-1, random_state=0, **options).query(
        x.numpy(), labels.numpy(), batch_size=budget
    )
    return np.asarray(selected_indices)
