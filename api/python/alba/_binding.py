"""The declarations of alba.h, for ctypes."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

NATIVE_DIRECTORY = Path(__file__).parent / "native"
MAX_RANK = 8
LOG_WARNING = 1
# AlbaElementType, by the kind and the size of a NumPy dtype.
ELEMENT_TYPES = {
    "f4": 0,
    "f8": 1,
    "f2": 2,
    "i1": 4,
    "i2": 5,
    "i4": 6,
    "i8": 7,
    "u1": 8,
    "b1": 8,
    "u2": 9,
    "u4": 10,
    "u8": 11,
}
UNSUPPORTED_ELEMENT_TYPE = -1


class MissingFileError(ValueError, FileNotFoundError):
    """A file that an argument names does not exist."""

    __module__ = "alba"


# By AlbaStatus. Any other failure is a RuntimeError.
EXCEPTION_TYPES: dict[int, type[Exception]] = {1: ValueError, 2: MissingFileError, 5: MemoryError}


class Progress(Structure):
    _fields_ = [
        ("task", c_char_p),
        ("unit", c_char_p),
        ("done_count", c_int64),
        ("total_count", c_int64),
    ]


LogCallback = CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = CFUNCTYPE(None, c_void_p, POINTER(Progress))
CancellationCallback = CFUNCTYPE(c_bool, c_void_p)


class Settings(Structure):
    _fields_ = [
        ("threads", c_int),
        ("cache_directory", c_char_p),
        ("on_log", LogCallback),
        ("on_progress", ProgressCallback),
        ("is_canceled", CancellationCallback),
        ("user_data", c_void_p),
    ]


class Array(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("type", c_int),
        ("rank", c_int),
        ("shape", c_int64 * MAX_RANK),
    ]


class SelectRequest(Structure):
    _fields_ = [
        ("strategy", c_char_p),
        ("budget", c_int),
        ("embeddings", Array),
        ("probs", Array),
        ("labels", Array),
        ("classes", c_int),
        ("seed", c_int),
        ("set", POINTER(c_char_p)),
    ]


class EmbedRequest(Structure):
    _fields_ = [
        ("dataset", c_char_p),
        ("model", c_char_p),
        ("split", c_char_p),
        ("out", c_char_p),
        ("data", c_char_p),
        ("set", POINTER(c_char_p)),
    ]


class TrainRequest(Structure):
    _fields_ = [
        ("dataset", c_char_p),
        ("labeled", c_int),
        ("labels", POINTER(c_char_p)),
        ("classes", c_char_p),
        ("file_column", c_char_p),
        ("label_column", c_char_p),
        ("out", c_char_p),
        ("data", c_char_p),
        ("seed", c_int),
        ("set", POINTER(c_char_p)),
    ]


class PredictRequest(Structure):
    _fields_ = [
        ("classifier", c_char_p),
        ("images", c_char_p),
        ("model", c_char_p),
        ("out", c_char_p),
        ("data", c_char_p),
    ]


class RunRequest(Structure):
    _fields_ = [
        ("config", c_char_p),
        ("config_json", c_char_p),
        ("out", c_char_p),
        ("data", c_char_p),
        ("jobs", c_int),
        ("set", POINTER(c_char_p)),
    ]


# The result type, then the argument types.
PROTOTYPES: dict[str, tuple[type | None, list[type]]] = {
    "alba_get_version": (c_char_p, []),
    "alba_context_create": (c_void_p, [POINTER(Settings)]),
    "alba_context_destroy": (None, [c_void_p]),
    "alba_context_get_error": (c_char_p, [c_void_p]),
    "alba_result_get_json": (c_char_p, [c_void_p]),
    "alba_result_get_indices": (c_void_p, [c_void_p, POINTER(c_int)]),
    "alba_result_get_embeddings": (c_void_p, [c_void_p, POINTER(c_int), POINTER(c_int)]),
    "alba_result_destroy": (None, [c_void_p]),
    "alba_select": (c_int, [c_void_p, POINTER(SelectRequest), POINTER(c_void_p)]),
    "alba_embed": (c_int, [c_void_p, POINTER(EmbedRequest), POINTER(c_void_p)]),
    "alba_train": (c_int, [c_void_p, POINTER(TrainRequest), POINTER(c_void_p)]),
    "alba_predict": (c_int, [c_void_p, POINTER(PredictRequest), POINTER(c_void_p)]),
    "alba_run": (c_int, [c_void_p, POINTER(RunRequest), POINTER(c_void_p)]),
}


def load_library() -> ctypes.CDLL:
    path = next(NATIVE_DIRECTORY.glob("libalba.so.*"), None)
    if path is None:
        raise ImportError(f"libalba is not in {NATIVE_DIRECTORY}; install the package with pip")
    loaded_library = ctypes.CDLL(str(path))
    for name, (result_type, argument_types) in PROTOTYPES.items():
        function = getattr(loaded_library, name)
        function.restype = result_type
        function.argtypes = argument_types
    return loaded_library


library = load_library()
