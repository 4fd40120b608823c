"""A process on Windows, through a handle that may only read it."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import wintypes

from .errors import ReaderError

# This also tells mypy to check the rest only for Windows.
assert sys.platform == "win32"

_QUERY_AND_READ = 0x0410
_MOST_MODULES = 2048
_LONGEST_PATH = 32768

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.OpenProcess.restype = wintypes.HANDLE


def open_process(pid: int) -> int:
    if handle := _kernel.OpenProcess(_QUERY_AND_READ, False, pid):
        return int(handle)
    raise ctypes.WinError(ctypes.get_last_error())


def close(handle: int) -> None:
    _kernel.CloseHandle(wintypes.HANDLE(handle))


def read(handle: int, size: int, address: int) -> bytes:
    data = ctypes.create_string_buffer(size)
    process, start, length = wintypes.HANDLE(handle), ctypes.c_void_p(address), ctypes.c_size_t(size)
    if size and not _kernel.ReadProcessMemory(process, start, data, length, None):
        raise ctypes.WinError(ctypes.get_last_error())
    return data.raw


def slide(handle: int) -> int:
    """How far the process's python3X.dll lies from ours."""
    ours = _module_path(open_process(os.getpid()), sys.dllhandle)
    for address in _modules(handle):
        if _module_path(handle, address) == ours:
            return address - sys.dllhandle
    raise ReaderError("The process runs another Python, or one that has since been replaced.")


def _modules(handle: int) -> list[int]:
    """A module's handle is the address where it is loaded."""
    modules, size = (ctypes.c_void_p * _MOST_MODULES)(), wintypes.DWORD()
    _kernel.K32EnumProcessModules(
        wintypes.HANDLE(handle), modules, ctypes.sizeof(modules), ctypes.byref(size)
    )
    return [address for address in modules if address]


def _module_path(handle: int, address: int) -> str:
    path = ctypes.create_unicode_buffer(_LONGEST_PATH)
    _kernel.K32GetModuleFileNameExW(wintypes.HANDLE(handle), ctypes.c_void_p(address), path, len(path))
    return os.path.normcase(path.value)
