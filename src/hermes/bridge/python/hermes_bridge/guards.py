"""Keeps Hermes's code from changing, signalling or contacting anything while it is examined.

Audit hooks cannot be removed or bypassed from Python, so they hold for code that no release we
know contains.
"""

from __future__ import annotations

import errno
import ipaddress
import os
import sys
from collections.abc import Iterable
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event that changes a file, which of its arguments name one.
_CHANGES = {
    "os.chmod": (0,),
    "os.chown": (0,),
    "os.link": (1,),
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "os.utime": (0,),
    "shutil.rmtree": (0,),
    "sqlite3.connect": (0,),
}


class Guards:
    """Confines writes to the workspace, and the network to nothing until it is opened."""

    def __init__(self, workspace: str) -> None:
        self.children: set[int] = set()
        self.loopback_open = False
        self.network_open = False
        self._writable = (os.path.realpath(workspace) + os.sep, "/dev/")
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if args[2] & _WRITING:
                self._check_writes(args[:1])
        elif event in _CHANGES:
            # Making a folder that exists changes nothing, and must fail as it always does.
            if not (event == "os.mkdir" and os.path.isdir(args[0])):
                self._check_writes(args[at] for at in _CHANGES[event])
        elif event in ("socket.connect", "socket.sendto"):
            if isinstance(args[1], tuple):
                self._check_host(args[1][0])
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            self._check_host(args[0])
        elif event in ("os.kill", "os.killpg") and args[1] != 0 and args[0] not in self.children:
            raise PermissionError(errno.EPERM, "hermes-browser signals only its own children")

    def _check_writes(self, paths: Iterable[Any]) -> None:
        for path in paths:
            if isinstance(path, int) or os.fsdecode(path) == ":memory:":
                continue
            if not os.path.realpath(os.fsdecode(path)).startswith(self._writable):
                raise PermissionError(errno.EROFS, "hermes-browser changes nothing", path)

    def _check_host(self, host: Any) -> None:
        if not (self.network_open or (self.loopback_open and _is_loopback(host))):
            raise OSError(errno.ENETUNREACH, "hermes-browser keeps Hermes off the network")


def _is_loopback(host: Any) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
