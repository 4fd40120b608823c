"""Watches the processes that Hermes starts, and keeps them from downloading or writing."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import landlock
from .channel import Channel
from .guards import Guards


@dataclass
class Child:
    """A process that Hermes is about to start."""

    argv: list[str]
    env: dict[str, str]

    @property
    def is_helper(self) -> bool:
        """agent-browser has a session or a CDP address for every command that uses a browser."""
        has_browser = "--session" in self.argv or "--cdp" in self.argv
        return has_browser and any("agent-browser" in word for word in self.argv)

    @property
    def is_browser(self) -> bool:
        return any(word.startswith("--remote-debugging-port") for word in self.argv)


class Children:
    def __init__(self, channel: Channel, guards: Guards, guard_variables: dict[str, str]) -> None:
        self.before_start: Callable[[Child], None] = lambda child: None
        self._channel = channel
        self._guards = guards
        self._guard_variables = guard_variables
        self._versions: dict[tuple[str, ...], tuple[Any, float]] = {}
        self._run = subprocess.run
        self._start = subprocess.Popen.__init__
        self._unconfined = ThreadPoolExecutor(max_workers=1)

    def install(self) -> None:
        """Confines this thread. One other thread stays free, and starts only the browser under test."""
        self._unconfined.submit(int).result()
        landlock.confine_thread(self._guards.writable)
        setattr(subprocess.Popen, "__init__", lambda *args, **options: self._guarded(*args, **options))  # noqa: B010
        subprocess.run = self._timed

    def _guarded(self, process: Any, args: Any, *rest: Any, **options: Any) -> None:
        is_list = isinstance(args, (list, tuple))
        given_env = options.get("env")
        child = Child(
            _without_consent([os.fsdecode(word) for word in args]) if is_list else [],
            {**(os.environ if given_env is None else given_env), **self._guard_variables},
        )
        self.before_start(child)
        options["env"] = child.env

        def start() -> None:
            self._start(process, child.argv if is_list else args, *rest, **options)

        if child.is_helper or child.is_browser:
            self._unconfined.submit(start).result()
        else:
            start()
        self._guards.children.add(process.pid)

    def _timed(self, args: Any, *rest: Any, **options: Any) -> Any:
        """Reports how long each call takes Hermes. A version check that worked is run only once."""
        argv = tuple(map(str, args)) if isinstance(args, (list, tuple)) else (str(args),)
        command = " ".join([os.path.basename(argv[0]), *argv[1:2]])
        if argv in self._versions:
            result, seconds = self._versions[argv]
            self._channel.send(child_run={"command": command, "seconds": seconds})
            return result
        started = time.monotonic()
        hung = False
        try:
            result = self._run(args, *rest, **options)
        except subprocess.TimeoutExpired:
            hung = True
            raise
        finally:
            seconds = time.monotonic() - started
            self._channel.send(child_run={"command": command, "seconds": seconds, "hung": hung})
        if argv[1:] == ("--version",) and result.returncode == 0:
            self._versions[argv] = (result, seconds)
        return result


def _without_consent(argv: list[str]) -> list[str]:
    """Turns npx's "install without asking" into "never install"."""
    if argv and Path(argv[0]).stem.lower() == "npx":
        return ["--yes=false" if word in ("-y", "--yes") else word for word in argv]
    return argv
