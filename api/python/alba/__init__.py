"""Active learning on CPUs: a thin binding of libalba.

Each function does what the `alba` command of its name does, and each parameter what the flag of its
name does. Any other keyword is a `--set`, with two underscores for a dot: `learner__epochs=10`.
Bad input raises ValueError, and messages go to the logger "alba".
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _binding
from ._arguments import (
    StrPath,
    convert_int,
    convert_options,
    convert_string,
    convert_strings,
    describe_array,
    format_json,
    make_contiguous,
)
from ._binding import MissingFileError
from ._binding import library as _library
from ._call import Call, Progress, ProgressCallback

__all__ = ["MissingFileError", "Progress", "embed", "predict", "run", "select", "train"]
__version__: str = _library.alba_get_version().decode()


def select(
    strategy: str,
    budget: int,
    embeddings: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    classes: int | None = None,
    seed: int = 1,
    *,
    threads: int | None = None,
    **options: object,
) -> NDArray[np.int64]:
    """Returns the indices of `budget` unlabeled rows, in the order of selection.

    `embeddings` is n x d; `probs` is n x classes, or passes x n x classes; `labels` is n integers,
    with -1 for an unlabeled row. A contiguous float32 array or CPU tensor is not copied.
    """
    embedding_array, probability_array, label_array = arrays = [
        make_contiguous(values) for values in (embeddings, probs, labels)
    ]
    request = _binding.SelectRequest(
        strategy=convert_string(strategy),
        budget=convert_int("budget", budget),
        embeddings=describe_array(embedding_array),
        probs=describe_array(probability_array),
        labels=describe_array(label_array),
        classes=convert_int("classes", classes),
        seed=convert_int("seed", seed),
        set=convert_options(options),
    )
    return Call(threads).execute(_library.alba_select, request, arrays).copy_indices()


@overload
def embed(
    dataset: StrPath, model: StrPath | None = None, *, return_ids: Literal[True], **options: Any
) -> tuple[NDArray[np.float32], list[str]]: ...
@overload
def embed(
    dataset: StrPath,
    model: StrPath | None = None,
    *,
    return_ids: Literal[False] = False,
    **options: Any,
) -> NDArray[np.float32]: ...
def embed(
    dataset: StrPath,
    model: StrPath | None = None,
    *,
    split: str = "all",
    out: StrPath | None = None,
    data: StrPath | None = None,
    return_ids: bool = False,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> NDArray[np.float32] | tuple[NDArray[np.float32], list[str]]:
    """Returns a row of length 1 for each image; with `return_ids`, also the images' names."""
    request = _binding.EmbedRequest(
        dataset=convert_string(dataset),
        model=convert_string(model),
        split=convert_string(split),
        out=convert_string(out),
        data=convert_string(data),
        set=convert_options(options),
    )
    result = Call(threads, progress).execute(_library.alba_embed, request)
    embeddings = result.view_embeddings()
    return (embeddings, result.parse_json()["ids"]) if return_ids else embeddings


def train(
    dataset: StrPath,
    *,
    labeled: int | None = None,
    labels: StrPath | Sequence[StrPath] = (),
    classes: str | Sequence[str] | None = None,
    file_column: str | None = None,
    label_column: str | None = None,
    out: StrPath | None = None,
    data: StrPath | None = None,
    seed: int = 1,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: object,
) -> dict[str, Any]:
    """Trains one classifier, saves it to `out`, and returns its "accuracy" and other figures."""
    class_list = classes if classes is None or isinstance(classes, str) else ",".join(classes)
    request = _binding.TrainRequest(
        dataset=convert_string(dataset),
        labeled=convert_int("labeled", labeled),
        labels=convert_strings([labels] if isinstance(labels, str | os.PathLike) else labels),
        classes=convert_string(class_list),
        file_column=convert_string(file_column),
        label_column=convert_string(label_column),
        out=convert_string(out),
        data=convert_string(data),
        seed=convert_int("seed", seed),
        set=convert_options(options),
    )
    return dict(Call(threads, progress).execute(_library.alba_train, request).parse_json())


def predict(
    classifier: StrPath,
    images: StrPath,
    *,
    model: StrPath | None = None,
    out: StrPath | None = None,
    data: StrPath | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> list[dict[str, Any]]:
    """Returns a record with "file", "label" and "probability" for each image."""
    request = _binding.PredictRequest(
        classifier=convert_string(classifier),
        images=convert_string(images),
        model=convert_string(model),
        out=convert_string(out),
        data=convert_string(data),
    )
    return list(Call(threads, progress).execute(_library.alba_predict, request).parse_json())


def run(
    config: StrPath | Mapping[str, object],
    out: StrPath | None = None,
    *,
    data: StrPath | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: object,
) -> list[dict[str, Any]]:
    """Runs or resumes an experiment, and returns a record for each row of its results.csv.

    `config` is a file, the name of a bundled config, or a mapping, which needs `out`.
    """
    request = _binding.RunRequest(
        out=convert_string(out),
        data=convert_string(data),
        jobs=convert_int("jobs", jobs),
        set=convert_options(options),
    )
    if isinstance(config, Mapping):
        request.config_json = convert_string(format_json(config))
    else:
        request.config = convert_string(config)
    result = Call(threads, progress).execute(_library.alba_run, request)
    return list(result.parse_json()["records"])
