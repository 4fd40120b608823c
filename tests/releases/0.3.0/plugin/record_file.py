"""The private file in which this process keeps its record."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

FOLDER = "cache/hermes-browser"


class RecordFile:
    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER

    @property
    def _path(self) -> Path:
        return self._folder / f"{os.getpid()}.json"

    def exists(self) -> bool:
        return self._path.exists()

    def write(self, contents: bytes) -> None:
        """Replaces the file in one step. If that fails, the old one goes, since it is no longer true."""
        temporary = self._path.with_suffix(".tmp")
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            temporary.unlink(missing_ok=True)
            with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(contents)
            temporary.replace(self._path)
        except OSError:
            self.remove()
            raise

    def remove(self) -> None:
        for path in (self._path, self._path.with_suffix(".tmp")):
            with suppress(OSError):
                path.unlink()

    def remove_those_of_dead_processes(self) -> None:
        for path in self._folder.glob("*.*"):
            with suppress(OSError, ValueError, OverflowError):
                if not _is_alive(int(path.stem)):
                    path.unlink()


if sys.platform == "win32":

    def _is_alive(pid: int) -> bool:
        """On Windows, `os.kill` would end the process."""
        import _winapi

        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError as error:
            return isinstance(error, PermissionError)
        try:
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(process)

else:

    def _is_alive(pid: int) -> bool:
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
        return True
