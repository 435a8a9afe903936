"""Calls one operation of the library, so that a signal can interrupt it."""

import ctypes
import functools
import json
import logging
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _binding
from ._arguments import convert_int
from ._binding import library

logger = logging.getLogger("alba")


class Progress(NamedTuple):
    """`done_count` of the task's `total_count` units are finished."""

    task: str
    unit: str
    done_count: int
    total_count: int


ProgressCallback = Callable[[Progress], object]


class Result:
    """Owns an AlbaResult."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self.handle = handle
        weakref.finalize(self, library.alba_result_destroy, handle).atexit = False

    def parse_json(self) -> Any:
        return json.loads(os.fsdecode(library.alba_result_get_json(self.handle)))

    def copy_indices(self) -> NDArray[np.int64]:
        index_count = ctypes.c_int()
        address = library.alba_result_get_indices(self.handle, index_count)
        return np.array((ctypes.c_int * index_count.value).from_address(address), np.int64)

    def view_embeddings(self) -> NDArray[np.float32]:
        row_count = ctypes.c_int()
        column_count = ctypes.c_int()
        address = library.alba_result_get_embeddings(self.handle, row_count, column_count)
        buffer: Any = (ctypes.c_float * column_count.value * row_count.value).from_address(address)
        buffer.owner = self
        return np.ndarray((row_count.value, column_count.value), np.float32, buffer)


def forward_log(_: object, level: int, message: bytes) -> None:
    severity = logging.WARNING if level == _binding.LOG_WARNING else logging.INFO
    logger.log(severity, "%s", message.decode(errors="replace"))


@functools.cache
def get_executor(process_id: int) -> ThreadPoolExecutor:
    """Its thread persists, and with it OpenMP's team. Neither survives a fork."""
    return ThreadPoolExecutor(1, f"alba-{process_id}")


class Call:
    """The settings and the callbacks of one call."""

    def __init__(self, threads: int | None, progress: ProgressCallback | None = None) -> None:
        self.thread_count = convert_int("threads", threads)
        self.progress = progress
        self.is_canceled = False
        self.borrowed: object = None
        self.callback_error: BaseException | None = None

    def forward_progress(self, _: object, pointer: Any) -> None:
        event = pointer.contents
        task, unit = event.task.decode(errors="replace"), event.unit.decode(errors="replace")
        try:
            if self.progress and not self.is_canceled:
                self.progress(Progress(task, unit, event.done_count, event.total_count))
        except BaseException as error:  # ctypes would print and discard it
            self.callback_error = error
            self.is_canceled = True

    def execute_blocking(self, operation: Any, request: ctypes.Structure) -> Result:
        settings = _binding.Settings(
            threads=self.thread_count,
            on_log=_binding.LogCallback(forward_log),
            on_progress=_binding.ProgressCallback(self.forward_progress),
            is_canceled=_binding.CancellationCallback(lambda _: self.is_canceled),
        )
        context = library.alba_context_create(settings)
        if not context:
            raise MemoryError("cannot allocate a context")
        handle = ctypes.c_void_p()
        status = operation(context, request, handle)
        message = library.alba_context_get_error(context).decode(errors="replace")
        library.alba_context_destroy(context)
        result = Result(handle)
        if self.callback_error:
            raise self.callback_error
        if status:
            raise _binding.EXCEPTION_TYPES.get(status, RuntimeError)(message)
        return result

    def execute(self, operation: Any, request: ctypes.Structure, borrowed: object = None) -> Result:
        """Python handles signals only on its main thread, and not during a C call. So that thread
        waits for another, and cancels the call on any exception.
        """
        main_thread = threading.main_thread()
        if threading.current_thread() is not main_thread or not main_thread.is_alive():
            return self.execute_blocking(operation, request)
        # A second interrupt ends the wait, so the worker keeps the request's memory alive.
        self.borrowed = borrowed
        future = None
        try:
            future = get_executor(os.getpid()).submit(self.execute_blocking, operation, request)
            return future.result()
        except BaseException:
            self.is_canceled = True
            wait([future] if future else [])
            raise
