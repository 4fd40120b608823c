"""Watches the processes that Hermes starts, and keeps them from downloading."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable
from typing import Any

from .channel import Channel

Environment = dict[str, str]


class Spawns:
    def __init__(self, channel: Channel, restraints: Environment, children: set[int]) -> None:
        self.before_helper: Callable[[Environment], None] = lambda env: None
        self._channel = channel
        self._versions: dict[tuple[str, ...], tuple[Any, float]] = {}
        self._run = subprocess.run
        start = subprocess.Popen.__init__

        def restrained(process: Any, args: Any, *rest: Any, **options: Any) -> None:
            if options.get("env") is not None:
                options["env"] = {**options["env"], **restraints}
                if "AGENT_BROWSER_SOCKET_DIR" in options["env"]:
                    self.before_helper(options["env"])
            start(process, _without_consent(args), *rest, **options)
            children.add(process.pid)

        setattr(subprocess.Popen, "__init__", restrained)  # noqa: B010
        subprocess.run = self._timed

    def _timed(self, args: Any, *rest: Any, **options: Any) -> Any:
        """Reports what each call costs Hermes, while running a version check that worked only once."""
        argv = tuple(map(str, args)) if isinstance(args, (list, tuple)) else (str(args),)
        command = " ".join([os.path.basename(argv[0]), *argv[1:2]])
        if argv in self._versions:
            result, seconds = self._versions[argv]
            self._channel.send(spawn={"command": command, "seconds": seconds})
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
            self._channel.send(spawn={"command": command, "seconds": seconds, "hung": hung})
        if argv[1:] == ("--version",) and result.returncode == 0:
            self._versions[argv] = (result, seconds)
        return result


def _without_consent(args: Any) -> Any:
    """Turns npx's "install without asking" into "never install"."""
    if isinstance(args, (list, tuple)) and args and os.path.basename(args[0]) == "npx":
        return ["--yes=false" if word in ("-y", "--yes") else word for word in args]
    return args
