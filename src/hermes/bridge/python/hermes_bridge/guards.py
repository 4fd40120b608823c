"""Keeps Hermes's Python code from changing, starting, signalling or contacting anything.

Audit hooks cannot be removed from Python, so they also hold for code that no known release has.
They do not reach child processes or C libraries. Landlock does, where the kernel has it.
"""

from __future__ import annotations

import errno
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from .network import Network

# Starts the message of every refusal, so that the doctor never blames one on the machine.
REFUSED = "hermes-browser refused"

_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile")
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
    """Allows writes only in the workspace, no child but those of `Children`, and no foreign address."""

    def __init__(self, workspace: str) -> None:
        self.children: set[int] = set()
        self.network = Network(self.refuse)
        # The children and the connections that were refused, in words.
        self.refused: list[str] = []
        # Writes are refused so often, and to so little effect, that they are kept apart.
        self.refused_writes: list[str] = []
        # Is shown each private path that is about to be written, and may raise.
        self.before_write: Callable[[str], None] = lambda path: None
        devices = "/dev/" if os.name == "posix" else _real(os.devnull)
        self.writable = (_real(workspace) + os.sep, devices)
        self._own_use = threading.local()

    def install(self) -> None:
        sys.addaudithook(self.audit)
        if os.name == "nt":
            self._allow_socket_pairs()

    def refuse(self, what: str) -> str:
        """Notes a refusal, and returns its message."""
        self.refused.append(what)
        print(REFUSED, what, file=sys.__stderr__)
        return f"{REFUSED} {what}"

    def forget_refusals(self) -> None:
        self.refused.clear()
        self.refused_writes.clear()

    def is_private(self, path: str) -> bool:
        return _real(path).startswith(self.writable)

    @contextmanager
    def exempt(self) -> Iterator[None]:
        """Lets this thread start a child or connect, for a step that has been checked already."""
        self._own_use.is_exempt = True
        try:
            yield
        finally:
            self._own_use.is_exempt = False

    def _is_exempt(self) -> bool:
        return getattr(self._own_use, "is_exempt", False)

    def _allow_socket_pairs(self) -> None:
        """Windows has no such call. Python connects to itself on loopback instead, as asyncio starts."""
        make_pair = socket.socketpair

        def allowed(*args: Any, **options: Any) -> Any:
            with self.exempt():
                return make_pair(*args, **options)

        socket.socketpair = allowed

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "builtins.id":  # Most events are this one.
            return
        if event.startswith("socket."):
            self._check_socket(event, args)
        elif event in ("os.kill", "os.killpg"):
            self._check_signal(*args)
        elif event in _STARTS and not self._is_exempt():
            raise PermissionError(errno.EPERM, self.refuse(f"to start a program with {event}"))
        elif event in _REGISTRY_CHANGES:
            raise PermissionError(errno.EROFS, f"{REFUSED} to change the registry")
        else:
            for path in _changed_paths(event, args):
                self._check_path(path)

    def _check_path(self, path: Any) -> None:
        if isinstance(path, int):
            return
        if not self.is_private(os.fsdecode(path)):
            self.refused_writes.append(f"to change {os.fsdecode(path)}")
            raise PermissionError(errno.EROFS, f"{REFUSED} to change a file", path)
        self.before_write(os.fsdecode(path))

    def _check_signal(self, pid: int, signal: int) -> None:
        # On Windows, signal 0 is Ctrl-C.
        only_asks = signal == 0 and os.name == "posix"
        if not only_asks and pid not in self.children:
            raise PermissionError(errno.EPERM, f"{REFUSED} to signal another process")

    def _check_socket(self, event: str, args: tuple[Any, ...]) -> None:
        if self._is_exempt():
            return
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            if not self.network.may_resolve(args[0]):
                port = args[1] if len(args) > 1 and isinstance(args[1], int) else 0
                raise OSError(errno.ENETUNREACH, self.network.refuse(args[0], port))
        elif event in ("socket.connect", "socket.sendto"):
            self._check_address(args[1])

    def _check_address(self, address: Any) -> None:
        if not isinstance(address, tuple):
            if not os.fsdecode(address).startswith("\0"):
                self._check_path(address)
        elif not self.network.may_reach(*address[:2]):
            raise OSError(errno.ENETUNREACH, self.network.refuse(*address[:2]))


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
