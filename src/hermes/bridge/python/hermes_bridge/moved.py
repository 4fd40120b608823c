"""The folders that the doctor moves for its launch. Each keeps the faults of the real one."""

from __future__ import annotations

import errno
import os
import random
import re
import string
import tempfile
from contextlib import suppress
from pathlib import Path

from . import names
from .settings import REAL_PREFIX

# The helper and the browser take the first that is set.
_TEMP_VARIABLES = ("TMP", "TEMP", "TMPDIR") if os.name == "nt" else ("TMPDIR",)
# Where each kind of Chromium keeps its crash reports, whatever its profile is.
_CRASH_REPORTS = [
    Path(name, "Crash Reports") for name in ("chromium", "google-chrome", "google-chrome-for-testing")
]
# The harness puts its socket in one of these. Each has a letter for the name of its stand-in.
_HARNESS_FOLDERS = {"BH_HOME": "h", "BH_RUNTIME_DIR": "r", "BH_TMP_DIR": "m"}
_HARNESS_VARIABLES = (
    *_HARNESS_FOLDERS,
    "BH_RUNTIME_DIR_SHARED",
    "BH_TMP_DIR_SHARED",
    "BROWSER_HARNESS_HOME",
    "BU_NAME",
)


def as_long_as(real: str, folder: str, letter: str) -> str:
    """Makes a folder in `folder` whose path is no shorter than `real`. A socket's path has a limit."""
    spare = len(os.fsencode(real.rstrip("/"))) - len(os.fsencode(folder)) - 1
    private = os.path.join(folder, *re.findall(".{1,200}", letter * max(spare, 1)))
    os.makedirs(private, exist_ok=True)
    return private


def move_temp_folder(folder: str) -> None:
    """Moves TMPDIR into the workspace, and keeps what can break a launch: its length, or no access."""
    real = next(filter(None, map(os.environ.get, _TEMP_VARIABLES)), "")
    private = as_long_as(real, folder, "t")
    if not real or can_write(Path(real)):
        os.environ.update(dict.fromkeys(_TEMP_VARIABLES, private))
    tempfile.tempdir = private
    # Some releases, and all of them on macOS, put sockets in /tmp instead.
    if names.call("socket_folder") != private:
        names.fix_answer("socket_folder", folder)


def keep_faults_of_browser_folders(env: dict[str, str], folder: str) -> None:
    """Some browsers do not start without their cache folder, or that for their crash reports."""
    home = Path(env.get("HOME") or Path.home())
    cache = Path(os.environ.get(f"{REAL_PREFIX}XDG_CACHE_HOME") or home / ".cache")
    if is_unusable(cache):
        env["XDG_CACHE_HOME"] = str(cache)

    named = os.environ.get(f"{REAL_PREFIX}CHROME_CONFIG_HOME") or env.get("XDG_CONFIG_HOME")
    real, private = Path(named or home / ".config"), Path(folder, "config")
    unusable = [reports for reports in _CRASH_REPORTS if is_unusable(real / reports)]
    if unusable:
        env["CHROME_CONFIG_HOME"] = str(real if len(unusable) == len(_CRASH_REPORTS) else private)
    for reports in unusable:
        with suppress(OSError):
            (private / reports).parent.mkdir(parents=True, exist_ok=True)
            (private / reports).symlink_to(real / reports)


class HarnessFolders:
    """The folders and the name of browser-harness's daemon, which must never be those of the bot's own."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._real = {
            name: value for name, value in os.environ.items() if name in _HARNESS_VARIABLES and value
        }

    def move(self) -> None:
        # Another name of the same length, and with any character that the harness would refuse.
        name = self._real.get("BU_NAME", "").ljust(len("default"), "a")
        name = re.sub("[A-Za-z0-9]", lambda _: random.choice(string.ascii_lowercase), name)
        os.environ.update(BH_HOME=self._folder, BH_RUNTIME_DIR=self._folder, BU_NAME=name)

    def keep_faults(self, env: dict[str, str]) -> None:
        """Gives the harness folders that are like the real ones, unless Hermes has chosen others itself."""
        if env.get("BH_RUNTIME_DIR") != self._folder:
            return
        del env["BH_RUNTIME_DIR"]
        config = env.get("XDG_CONFIG_HOME") or os.path.join(env.get("HOME", "~"), ".config")
        home = self._real.get("BROWSER_HARNESS_HOME") or os.path.join(config, "browser-harness")
        real = {"BH_HOME": home, **self._real}
        for variable, letter in _HARNESS_FOLDERS.items():
            if path := real.get(variable):
                env[variable] = as_long_as(os.path.realpath(os.path.expanduser(path)), self._folder, letter)
        env.update({name: value for name, value in real.items() if name.endswith("_SHARED")})


class HomeMirror:
    """Makes a write to the private home fail where the same write to the real one would."""

    def __init__(self, private_root: str, real_root: str) -> None:
        self.unwritable: list[str] = []
        self._private_root = Path(private_root)
        self._real_root = Path(real_root)

    def restore_home(self, env: dict[str, str]) -> None:
        """In a container Hermes gives its tools a HOME inside its own home, and means the real one."""
        home = Path(env.get("HOME", ""))
        if home.is_relative_to(self._private_root):
            env["HOME"] = str(self._real_root / home.relative_to(self._private_root))

    def check(self, path: str) -> None:
        private = Path(os.path.abspath(path))
        if not private.is_relative_to(self._private_root):
            return
        real = self._real_root / private.relative_to(self._private_root)
        if not os.path.isdir(real) and not can_write(real):
            self.unwritable.append(str(_nearest(real)))
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(real))


def is_unusable(folder: Path) -> bool:
    """Whether no program can make this folder or write in it. Such a one need not be moved."""
    return folder.is_absolute() and not can_write(folder / "file")


def can_write(path: Path) -> bool:
    """Whether the path can be written, or else created."""
    nearest = _nearest(path.absolute())
    if os.path.isdir(nearest):
        return os.access(nearest, os.W_OK | os.X_OK)
    return nearest == path.absolute() and os.access(nearest, os.W_OK)


def _nearest(path: Path) -> Path:
    return next((candidate for candidate in (path, *path.parents) if os.path.lexists(candidate)), path)
