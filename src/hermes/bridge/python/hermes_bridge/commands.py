"""Tells what a child of Hermes is for, by its program. One of no known purpose may not start."""

from __future__ import annotations

import enum
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import urlsplit

_HELPER = re.compile(r"agent-browser(-(linux|darwin|win32)-[\w-]+)?")
_HARNESS = re.compile(r"browser[-_](harness|use)")
_CHROMIUM = re.compile(r"chrom|browser|brave|edge|headless.shell|opera|vivaldi")
_LIGHTPANDA = re.compile(r"lightpanda")
# These run the program that their first plain word names. The options listed take a value.
_RUNNERS = {
    "cmd": (),
    "node": (),
    "npx": ("--cache", "--prefix"),
    "uvx": ("--from", "--python"),
}
# Any program may be asked for `--version`. To most, these other words could mean anything.
_QUESTIONS = ("-V", "-v", "version", "help", "--help")
_KNOWS_QUESTIONS = re.compile(r"docker|git|lightpanda|node|npm|npx|podman|ssh|uvx?|agent-browser.*")
# The helper's commands that install, serve, or act on files of the user's.
_HELPER_CHORES = ("auth", "chat", "dashboard", "doctor", "install", "mcp", "plugin", "state", "upgrade")
# The helper's options that take a value, as far as Hermes may put them before the command.
_HELPER_OPTIONS = ("--args", "--cdp", "--config", "--engine", "--executable-path", "--profile", "--session")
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
    # The settings may name a browser, and its file can be called anything.
    named_browsers: tuple[str, ...] = ()

    @property
    def program(self) -> str:
        return _name(self.argv[0]) if self.argv else ""

    @property
    def purpose(self) -> Purpose:
        program, words = self._behind_runner()
        if self._is_question(program, words):
            return Purpose.QUESTION
        if _HELPER.fullmatch(program):
            has_browser = self.option("--session") or self.option("--cdp")
            is_chore = any(command in _HELPER_CHORES for command in self._helper_command()[:1])
            return Purpose.HELPER if has_browser and not is_chore else Purpose.OTHER
        if _HARNESS.fullmatch(program):
            # It takes its script on standard input. With other words it updates itself, or logs in.
            return Purpose.HARNESS if words in ([], ["--reload"]) else Purpose.OTHER
        return Purpose.BROWSER if self._is_browser() else Purpose.OTHER

    @property
    def addresses(self) -> list[str]:
        """The running browsers that it is told to use."""
        found = [self.env.get("BU_CDP_WS"), self.env.get("BU_CDP_URL")]
        if self.purpose == Purpose.HELPER:
            command = self._helper_command()
            found = [self.helper_option("cdp"), *(command[1:2] if command[:1] == ["connect"] else [])]
        elif self.purpose != Purpose.HARNESS:
            return []
        return [address for address in found if address]

    @property
    def seeks_browser(self) -> bool:
        """Whether it would look for a running browser by itself."""
        if self.purpose == Purpose.HELPER:
            return "--auto-connect" in self.argv or bool(self.helper_option("auto-connect"))
        return self.purpose == Purpose.HARNESS and not self.addresses

    @property
    def is_janitor(self) -> bool:
        """Hermes 0.23 starts a script that ends its children if it dies. No call waits for that script."""
        return self.program == "sh" and "process_supervisor" in map(_name, self.argv[1:2])

    @property
    def rents_browser(self) -> bool:
        """Whether the helper is told to get its browser from a vendor."""
        return self.purpose == Purpose.HELPER and bool(self.option("-p") or self.helper_option("provider"))

    @property
    def helper_profiles(self) -> list[str]:
        """The profile folders that agent-browser is given, as an option or among the browser's switches."""
        switches = re.findall(r"--user-data-dir=([^,\n]+?)(?= -|[,\n]|$)", self.helper_option("args") or "")
        return [path for path in (self.helper_option("profile"), *switches) if path]

    def helper_option(self, name: str) -> str | None:
        """An option of agent-browser's that is on, by its flag or else by its variable."""
        value = self.option(f"--{name}") or self.env.get(f"AGENT_BROWSER_{name.upper().replace('-', '_')}")
        return None if value is None or value.lower() in ("", "0", "false", "no") else value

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
        line = os.path.expanduser(command)
        try:
            on_windows = [word.strip("\"'") for word in shlex.split(line, posix=False)]
            return bool(self.argv) and self.argv in (shlex.split(line), on_windows)
        except ValueError:
            return False

    def _behind_runner(self) -> tuple[str, list[str]]:
        """The program that does the work, and its arguments."""
        words = self.argv[1:]
        if self.program.startswith("python"):
            return _run_by_python(words) or (self.program, words)
        if self.program == "cmd":
            words = [word for word in words if not re.fullmatch(r"/\w", word)]
        if self.program in _RUNNERS and (rest := _after_options(words, _RUNNERS[self.program])):
            return _name(re.sub(r"(?<=\w)(@|==)[^/\\]*$", "", rest[0])), rest[1:]
        return self.program, words

    def _helper_command(self) -> list[str]:
        """The helper's command, and the words after it."""
        return _after_options(self._behind_runner()[1], _HELPER_OPTIONS)

    def _is_browser(self) -> bool:
        is_named = self.program in map(_name, self.named_browsers)
        if any(word.startswith("--remote-debugging-p") for word in self.argv):
            return is_named or bool(_CHROMIUM.search(self.program))
        serves = self.argv[1:2] == ["serve"] and self.option("--port") is not None
        return serves and (is_named or bool(_LIGHTPANDA.search(self.program)))

    def _is_question(self, program: str, words: list[str]) -> bool:
        if program != self.program:
            # A runner may fetch or run any code, so only the programs of a launch are asked through one.
            return words == ["--version"] and bool(_HELPER.fullmatch(program) or _HARNESS.fullmatch(program))
        if program == "git" and words[:1] == ["-C"]:
            words = words[2:]
        if program in _READERS:
            verbs = _READERS[program]
            if verbs is None or (words and words[0] in verbs):
                return True
        if words == ["--version"]:
            return True
        return len(words) == 1 and words[0] in _QUESTIONS and bool(_KNOWS_QUESTIONS.fullmatch(program))


def _name(path: str) -> str:
    return PurePath(path).stem.lower()


def _after_options(words: list[str], with_value: tuple[str, ...]) -> list[str]:
    """The words from the first that is neither an option nor an option's value."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in with_value else 1
    return words[at:]


def _run_by_python(words: list[str]) -> tuple[str, list[str]] | None:
    """The package or the script that Python runs, and its arguments."""
    rest = _after_options(words, ("-W", "-X"))
    if not rest:
        return None
    option = words[len(words) - len(rest) - 1]
    if option == "-c":
        harness = re.search(r"(?:run_module\(['\"]|from |import )(browser_harness)", rest[0])
        return (harness[1] if harness else "python code"), rest[1:]
    return (rest[0].partition(".")[0] if option == "-m" else _name(rest[0])), rest[1:]


def host_and_port(address: str) -> tuple[str, int]:
    """The helper takes a bare port to mean this machine."""
    if address.isdigit():
        return "127.0.0.1", int(address)
    try:
        parts = urlsplit(address)
        return parts.hostname or "", parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return "", 0
