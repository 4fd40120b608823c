"""What differs between systems. A process is an open /proc/PID/mem on Linux, and a handle on Windows."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    from . import windows

    read = windows.read
    examined = windows.open_process
    _open, _close = windows.open_process, windows.close

    def read_maps(pid: int) -> str:
        """The handle tells all that is needed."""
        return ""

    def slide(process: int, maps: str) -> int:
        return windows.slide(process)

else:
    from . import images

    read = os.pread
    read_maps = images.read_maps
    _close = os.close

    def examined(pid: int) -> int:
        """The doctor may have opened it as root, and passes it as standard input."""
        return 0

    def _open(pid: int) -> int:
        return os.open(f"/proc/{pid}/mem", os.O_RDONLY)

    def slide(process: int, maps: str) -> int:
        return images.slide(maps)


@contextmanager
def opened(pid: int) -> Iterator[int]:
    process = _open(pid)
    try:
        yield process
    finally:
        _close(process)
