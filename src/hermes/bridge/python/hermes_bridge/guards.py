"""Keeps Hermes's Python code from changing, signalling or contacting anything.

Audit hooks cannot be removed from Python, so they also hold for code that no known release has.
They do not reach child processes or C libraries. Landlock does, where the kernel has it.
"""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
import sys
import threading
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

# Starts the message of every refusal, so that the doctor never blames one on the machine.
REFUSED = "hermes-browser refused"

_REGISTRY_CHANGES = ("winreg.CreateKey", "winreg.DeleteKey", "winreg.DeleteValue", "winreg.SetValue")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event that changes a file, which of its arguments name one.
_CHANGES = {
    "os.chmod": (0,),
    "os.chown": (0,),
    "os.link": (1,),
    "os.remove": (0,),
    "os.rename": (0, 1),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "os.truncate": (0,),
    "os.utime": (0,),
    "shutil.rmtree": (0,),
}


class Guards:
    """Allows writes only in the workspace, and no network until it is opened."""

    def __init__(self, workspace: str) -> None:
        self.children: set[int] = set()
        self.loopback_open = False
        self.network_open = False
        devices = "/dev/" if os.name == "posix" else _real(os.devnull)
        self.writable = (_real(workspace) + os.sep, devices)
        self._own_use = threading.local()

    def install(self) -> None:
        sys.addaudithook(self.audit)
        if os.name == "nt":
            self._allow_socket_pairs()

    def _allow_socket_pairs(self) -> None:
        """Windows has no such call. Python connects to itself on loopback instead, as asyncio starts."""
        make_pair = socket.socketpair

        def allowed(*args: Any, **options: Any) -> Any:
            self._own_use.is_making_pair = True
            try:
                return make_pair(*args, **options)
            finally:
                self._own_use.is_making_pair = False

        socket.socketpair = allowed

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "builtins.id":  # Most events are this one.
            return
        if event.startswith("socket."):
            self._check_socket(event, args)
        elif event in ("os.kill", "os.killpg"):
            self._check_signal(*args)
        elif event in _REGISTRY_CHANGES:
            raise PermissionError(errno.EROFS, f"{REFUSED} to change the registry")
        else:
            for path in _changed_paths(event, args):
                self._check_path(path)

    def _check_path(self, path: Any) -> None:
        if isinstance(path, int):
            return
        if not _real(os.fsdecode(path)).startswith(self.writable):
            raise PermissionError(errno.EROFS, f"{REFUSED} to change a file", path)

    def _check_signal(self, pid: int, signal: int) -> None:
        # On Windows, signal 0 is Ctrl-C.
        only_asks = signal == 0 and os.name == "posix"
        if not only_asks and pid not in self.children:
            raise PermissionError(errno.EPERM, f"{REFUSED} to signal another process")

    def _check_socket(self, event: str, args: tuple[Any, ...]) -> None:
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            self._check_host(args[0])
        elif event in ("socket.connect", "socket.sendto"):
            address = args[1]
            if isinstance(address, tuple):
                self._check_host(address[0])
            elif not os.fsdecode(address).startswith("\0"):
                self._check_path(address)

    def _check_host(self, host: Any) -> None:
        if getattr(self._own_use, "is_making_pair", False):
            return
        if not (self.network_open or (self.loopback_open and _is_loopback(host))):
            raise OSError(errno.ENETUNREACH, f"{REFUSED} to use the network")


def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _changed_paths(event: str, args: tuple[Any, ...]) -> list[Any]:
    if event == "open":
        return [args[0]] if args[2] & _WRITING else []
    if event == "os.mkdir":
        # Making a folder that exists changes nothing, and must fail as it always does.
        return [] if os.path.isdir(args[0]) else [args[0]]
    if event == "sqlite3.connect":
        return _database_files(os.fsdecode(args[0]))
    return [args[at] for at in _CHANGES.get(event, ())]


def _database_files(name: str) -> list[str]:
    """The file that SQLite may write for `name`, which is a path or a `file:` URI."""
    if name.startswith("file:"):
        uri = urlsplit(name)
        if parse_qs(uri.query).get("mode") in (["ro"], ["memory"]):
            return []
        name = unquote(uri.path)
    return [] if name in ("", ":memory:") else [name]


def _is_loopback(host: Any) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
