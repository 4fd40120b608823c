"""Finds a process's `sys.modules`: from `_PyRuntime` to the main interpreter, and from there to its modules.

The two offsets change even within a minor version, so they are measured in this process.
"""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from typing import NamedTuple

from . import system
from .errors import ReaderError
from .heap import Heap
from .memory import WORD, Memory
from .objects import RemoteObject

RUNTIME_SEARCH_BYTES = 4 << 10
INTERPRETER_SEARCH_BYTES = 256 << 10


class _Route(NamedTuple):
    main_interpreter: int  # the address of `_PyRuntime.interpreters.main`
    modules_offset: int  # within an interpreter


class Interpreter:
    """The CPython in a process, given the open process and the text of its /proc/PID/maps."""

    def __init__(self, descriptor: int, maps: str) -> None:
        self._descriptor = descriptor
        self._slide = system.slide(descriptor, maps)

    def modules(self) -> RemoteObject:
        """Begins a fresh pass, which shares nothing with an earlier one."""
        route = _own_route()
        heap = Heap(Memory(self._descriptor), self._slide)
        interpreter = heap.word(route.main_interpreter + self._slide)
        return RemoteObject(heap, heap.word(interpreter + route.modules_offset))


@lru_cache(maxsize=1)
def _own_route() -> _Route:
    runtime, interpreter = _own_runtime_and_interpreter()
    with system.opened(os.getpid()) as process:
        memory = Memory(process)
        head = _offset_of(interpreter, memory, runtime, RUNTIME_SEARCH_BYTES)
        modules = _offset_of(id(sys.modules), memory, interpreter, INTERPRETER_SEARCH_BYTES)
    # `main` follows `head`, which moves on when a process starts a second interpreter.
    return _Route(runtime + head + WORD, modules)


def _own_runtime_and_interpreter() -> tuple[int, int]:
    try:
        import ctypes  # an optional part of a Python build

        runtime = ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")
        main_interpreter = ctypes.pythonapi.PyInterpreterState_Main
    except (ImportError, ValueError, AttributeError):
        raise ReaderError("This Python lacks the ctypes module or hides its symbols.") from None
    main_interpreter.restype = ctypes.c_void_p
    return ctypes.addressof(runtime), main_interpreter()


def _offset_of(pointer: int, memory: Memory, start: int, limit: int) -> int:
    for offset in range(0, limit, WORD):
        if memory.word(start + offset) == pointer:
            return offset
    raise ReaderError("This Python does not keep its modules where the reader looks for them.")
