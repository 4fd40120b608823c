"""Tells what a child of Hermes is for, from its command line. One of no known purpose may not start."""

from __future__ import annotations

import enum
import os
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import urlsplit

_QUESTIONS = ("--version", "-V", "-v", "version", "help", "--help")
_ELSEWHERE = ("apptainer", "docker", "kubectl", "podman", "singularity", "ssh", "sudo", "systemd-run")
# These pass their last word on to the program that they run.
_RUNNERS = ("node", "npx", "uvx")
# The programs that only read, each with the first words that keep it so. None allows any.
_READERS: dict[str, tuple[str, ...] | None] = {
    "defaults": ("read",),
    "docker": ("info",),
    "getconf": None,
    "git": ("describe", "rev-list", "rev-parse", "show"),
    "ldconfig": ("-p",),
    "ldd": None,
    "podman": ("info",),
    "ps": None,
    "reg": ("query",),
    "sw_vers": None,
    "tasklist": None,
    "uname": None,
    "where": None,
    "which": None,
    "xdg-settings": ("get",),
}


class Purpose(enum.StrEnum):
    # It prints a version or a fact about the machine.
    QUESTION = enum.auto()
    # agent-browser, which starts a browser unless it is given one.
    HELPER = enum.auto()
    # What `browser_exec` runs. Without an address it would look for the browser on the user's desktop.
    HARNESS = enum.auto()
    BROWSER = enum.auto()
    OTHER = enum.auto()


@dataclass
class Child:
    """A process that Hermes is about to start."""

    argv: list[str]
    env: dict[str, str]

    @property
    def program(self) -> str:
        return PurePath(self.argv[0]).stem.lower() if self.argv else ""

    @property
    def purpose(self) -> Purpose:
        if self._is_question():
            return Purpose.QUESTION
        # What these start would run where no guard reaches.
        if self.program in _ELSEWHERE:
            return Purpose.OTHER
        if self._runs("agent-browser") and {"--session", "--cdp"} & {*self.argv}:
            return Purpose.HELPER
        is_chromium = any(word.startswith("--remote-debugging-p") for word in self.argv)
        if is_chromium or (self.argv[1:2] == ["serve"] and self.option("--port")):
            return Purpose.BROWSER
        if self.address or self._runs("browser_harness") or self._runs("browser-use"):
            return Purpose.HARNESS
        return Purpose.OTHER

    @property
    def address(self) -> str | None:
        """The running browser that it is told to use."""
        return self.option("--cdp") or self.env.get("BU_CDP_WS") or self.env.get("BU_CDP_URL")

    @property
    def profile(self) -> str | None:
        """The profile folder on its command line."""
        return self.option("--user-data-dir") or self.option("--profile")

    def option(self, name: str) -> str | None:
        """The last value that it gets for the option, with or without an equals sign."""
        for word, following in reversed(list(zip(self.argv, [*self.argv[1:], ""], strict=False))):
            if word == name:
                return following
            if word.startswith(f"{name}="):
                return word.partition("=")[2]
        return None

    def forbid_downloads(self) -> None:
        """Turns npx's "install without asking" into "never install"."""
        if self.program == "npx":
            self.argv = ["--yes=false" if word in ("-y", "--yes") else word for word in self.argv]

    def is_run_by(self, command: str) -> bool:
        """Whether a command line in the settings starts it."""
        return bool(self.argv) and all(word in os.path.expanduser(command) for word in self.argv)

    def _runs(self, name: str) -> bool:
        """Whether it is that program, or an interpreter that is given it."""
        passes_on = self.program in (*_RUNNERS, "cmd") or self.program.startswith("python")
        return any(name in word for word in (self.argv if passes_on else self.argv[:1]))

    def _is_question(self) -> bool:
        words = self.argv[1:]
        if self.program == "git" and words[:1] == ["-C"]:
            words = words[2:]
        if self.program in _READERS:
            verbs = _READERS[self.program]
            if verbs is None or (words and words[0] in verbs):
                return True
        if self.program in _RUNNERS:
            return words[-1:] == ["--version"]
        return len(words) == 1 and words[0] in _QUESTIONS


def host_and_port(address: str) -> tuple[str, int]:
    """The helper takes a bare port to mean this machine."""
    if address.isdigit():
        return "127.0.0.1", int(address)
    try:
        parts = urlsplit(address)
        return parts.hostname or "", parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return "", 0
