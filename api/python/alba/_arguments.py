"""Converts Python values to the members of C requests. The library validates them."""

import json
import operator
import os
import sys
from collections.abc import Iterable, Mapping
from ctypes import Array, c_char_p, c_int
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _binding

StrPath = str | os.PathLike[str]


def convert_int(name: str, value: int | None) -> int:
    """None becomes 0. ctypes would silently truncate a large value."""
    integer = 0 if value is None else operator.index(value)
    if c_int(integer).value != integer:
        raise ValueError(f"`{name}` is {integer}, which does not fit in 32 bits")
    return integer


def convert_string(text: StrPath | None) -> bytes | None:
    encoded = None if text is None else os.fsencode(text)
    if encoded and b"\0" in encoded:
        raise ValueError(f"{text!r} contains a null character")
    return encoded


def convert_strings(texts: Iterable[StrPath]) -> Array[c_char_p]:
    items = [*map(convert_string, texts), None]
    return (c_char_p * len(items))(*items)


def format_json(value: object) -> str:
    """Also accepts paths, ranges, and NumPy's scalars and arrays."""

    def convert_value(item: Any) -> object:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, Mapping):
            return dict(item)
        return item.tolist() if hasattr(item, "tolist") else list(item)

    return json.dumps(value, default=convert_value, ensure_ascii=False, allow_nan=False)


def convert_options(options: Mapping[str, object]) -> Array[c_char_p]:
    """A keyword cannot contain a dot, so two underscores stand for one."""
    return convert_strings(
        f"{key.replace('__', '.')}={format_json(value)}" for key, value in options.items()
    )


def convert_to_numpy(values: ArrayLike) -> NDArray[Any]:
    """Shares the memory of an array or a CPU tensor wherever NumPy can."""
    torch = sys.modules.get("torch")
    if torch and isinstance(values, torch.Tensor):
        tensor = values.detach()
        return np.asarray(tensor.float() if tensor.dtype == torch.bfloat16 else tensor)
    return np.asarray(values)


def make_contiguous(values: ArrayLike | None) -> NDArray[Any] | None:
    if values is None:
        return None
    array = convert_to_numpy(values)
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


def describe_array(array: NDArray[Any] | None) -> _binding.Array:
    """The result borrows the memory of `array`."""
    if array is None:
        return _binding.Array()
    return _binding.Array(
        data=array.ctypes.data,
        type=_binding.ELEMENT_TYPES.get(array.dtype.str[1:], _binding.UNSUPPORTED_ELEMENT_TYPE),
        rank=array.ndim,
        shape=array.shape[: _binding.MAX_RANK],
    )
