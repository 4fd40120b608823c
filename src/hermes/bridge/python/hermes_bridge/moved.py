"""The folders that the doctor moves for its launch. Each keeps the faults of the real one."""

from __future__ import annotations

import errno
import os
import re
import tempfile
from pathlib import Path

from . import names

# The helper and the browser take the first that is set.
_TEMP_VARIABLES = ("TMP", "TEMP", "TMPDIR") if os.name == "nt" else ("TMPDIR",)
# Where each kind of Chromium keeps its crash reports, whatever its profile is.
_BROWSER_CONFIGS = ("chromium", "google-chrome", "google-chrome-for-testing")


def move_temp_folder(folder: str) -> None:
    """Moves TMPDIR into the workspace, and keeps what can break a launch: its length, or no access."""
    real = next(filter(None, map(os.environ.get, _TEMP_VARIABLES)), "")
    spare = len(os.fsencode(real.rstrip("/"))) - len(folder) - 1
    private = os.path.join(folder, *re.findall(".{1,200}", "t" * max(spare, 1)))
    os.makedirs(private)
    if not real or can_write(Path(real)):
        os.environ.update(dict.fromkeys(_TEMP_VARIABLES, private))
    tempfile.tempdir = private
    # Some releases, and all of them on macOS, put sockets in /tmp instead.
    if names.call("socket_folder") != private:
        names.fix_answer("socket_folder", folder)


def restore_unwritable_config(env: dict[str, str], real: str | None) -> None:
    """Some browsers do not start without their config folder. One that none can write need not be moved."""
    folder = Path(real or env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    if not any(can_write(folder / name) for name in _BROWSER_CONFIGS):
        env["CHROME_CONFIG_HOME"] = str(folder)


class HomeMirror:
    """Makes a write to the private home fail where the same write to the real one would."""

    def __init__(self, private_root: str, real_root: str) -> None:
        self.unwritable: list[str] = []
        self._private_root = Path(private_root)
        self._real_root = Path(real_root)

    def check(self, path: str) -> None:
        private = Path(os.path.abspath(path))
        if not private.is_relative_to(self._private_root):
            return
        real = self._real_root / private.relative_to(self._private_root)
        if not os.path.isdir(real) and not can_write(real):
            self.unwritable.append(str(_nearest(real)))
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(real))


def can_write(path: Path) -> bool:
    """Whether the path can be written, or else created."""
    nearest = _nearest(path.absolute())
    if os.path.isdir(nearest):
        return os.access(nearest, os.W_OK | os.X_OK)
    return nearest == path.absolute() and os.access(nearest, os.W_OK)


def _nearest(path: Path) -> Path:
    return next((candidate for candidate in (path, *path.parents) if os.path.lexists(candidate)), path)
