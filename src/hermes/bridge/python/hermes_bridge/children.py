"""Decides which processes Hermes may start, and keeps those from downloading or writing."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

from . import landlock, policy
from .channel import Channel
from .commands import Child, Purpose, host_and_port
from .guards import Guards
from .launch_rules import LaunchRules


class Children:
    def __init__(self, channel: Channel, guards: Guards, guard_variables: dict[str, str]) -> None:
        # Until this is set, only questions may be asked.
        self.adjust_for_browsing: Callable[[Child], None] | None = None
        # The commands of the user's own hooks.
        self.approved: list[str] = []
        # The browsers that the settings name.
        self.named_browsers: tuple[str, ...] = ()
        self.launch_rules = LaunchRules(guards.is_private)
        # The purposes of all that Hermes has wanted to start.
        self.wanted: set[Purpose] = set()
        # What the latest browser printed, where Hermes would throw that away.
        self.browser_log: IO[bytes] | None = None
        # Whether the kernel keeps the children from writing.
        self.is_confined = False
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
        self.is_confined = landlock.confine_thread(self._guards.writable)
        setattr(subprocess.Popen, "__init__", lambda *args, **options: self._guarded(*args, **options))  # noqa: B010
        subprocess.run = self._timed

    def _guarded(self, process: Any, args: Any, *rest: Any, **options: Any) -> None:
        is_plain = isinstance(args, (list, tuple)) and not (options.get("shell") or options.get("executable"))
        given_env = options.get("env")
        child = Child(
            [os.fsdecode(word) for word in args] if is_plain else [],
            {**(os.environ if given_env is None else given_env), **self._guard_variables},
            self.named_browsers,
        )
        purpose = child.purpose
        if refusal := self._refusal(child):
            # A child that fails is what Hermes and its plugins are ready for. An exception may not be.
            child.argv = [sys.executable, "-I", "-S", "-c", "import sys; sys.exit(sys.argv[1])", refusal]
            purpose = Purpose.OTHER
        elif self.adjust_for_browsing and purpose not in (Purpose.QUESTION, Purpose.OTHER):
            self._channel.send(started={"purpose": purpose, "program": child.argv[0]})
            self._guards.network.note_browser(child)
            self.adjust_for_browsing(child)
            if purpose == Purpose.BROWSER and options.get("stderr") == subprocess.DEVNULL:
                options["stderr"] = self.browser_log = tempfile.TemporaryFile()  # noqa: SIM115
        elif self.is_confined and self._is_hook(child.argv) and policy.writes_files(child.argv):
            self._guards.refused_writes.append(f"to let {child.program} change a file")
        child.forbid_downloads()
        options.update(env=child.env, shell=False, executable=None)

        def start() -> None:
            with self._guards.exempt():
                self._start(process, child.argv, *rest, **options)

        if purpose in (Purpose.HELPER, Purpose.BROWSER):
            self._unconfined.submit(start).result()
        else:
            start()
        self._guards.children.add(process.pid)

    def _refusal(self, child: Child) -> str | None:
        """The message for a child that may not start."""
        purpose, network = child.purpose, self._guards.network
        if purpose == Purpose.QUESTION or self._is_hook(child.argv):
            return None
        if child.is_janitor:
            # It is not noted as a refusal, because it cannot be why a call fails.
            return "the doctor ends these processes itself"
        for host, port in map(host_and_port, child.addresses):
            if not network.is_own_browser(host, port):
                return network.refuse(host, port)
        self.wanted.add(purpose)
        if purpose == Purpose.OTHER or not self.adjust_for_browsing:
            return self._guards.refuse(f"to start {child.program or 'a shell command'}")
        hazard = self.launch_rules.hazard(child)
        return self._guards.refuse(hazard) if hazard else None

    def _is_hook(self, argv: Any) -> bool:
        return isinstance(argv, list) and any(map(Child(argv, {}).is_run_by, self.approved))

    def _timed(self, args: Any, *rest: Any, **options: Any) -> Any:
        """Reports how long each call takes Hermes. A version check that worked is run only once."""
        argv = tuple(map(str, args)) if isinstance(args, (list, tuple)) else (str(args),)
        command = " ".join([os.path.basename(argv[0]), *argv[1:2]])
        if argv in self._versions:
            result, seconds = self._versions[argv]
            self._channel.send(child_run={"command": command, "seconds": seconds, "hung": False})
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
        if self._is_hook(args) and policy.shows_refused_write(result.stderr):
            self._guards.refused_writes.append(f"to let {os.path.basename(argv[0])} change a file")
        if argv[1:] == ("--version",) and result.returncode == 0:
            self._versions[argv] = (result, seconds)
        return result
