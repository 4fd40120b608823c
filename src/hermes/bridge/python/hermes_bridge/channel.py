"""The line to the doctor, kept clear of whatever Hermes prints."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from typing import Any

from .names import MissingNames

Json = dict[str, Any]


class Unanswered(Exception):
    """Hermes gave no answer, for a reason that says nothing about the browser."""


class Channel:
    def __init__(self) -> None:
        self._requests = os.fdopen(os.dup(0), encoding="utf-8")
        self._replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
        self._lock = threading.Lock()
        self._aliases: dict[str, str] = {}
        self._errors = os.dup(2)
        # Hermes's warnings can quote its settings.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):
            os.dup2(nowhere, standard)

    def show_errors(self) -> None:
        """Lets what Hermes prints reach the doctor's debug log, where secrets are masked."""
        for standard in (1, 2):
            os.dup2(self._errors, standard)

    def requests(self) -> Iterator[Json]:
        return map(json.loads, self._requests)

    def alias(self, private: str, real: str) -> None:
        """Reports paths in the private copy of the home as the paths that they stand for."""
        self._aliases[_encode(private)[1:-1]] = _encode(real)[1:-1]

    def send(self, **message: Any) -> None:
        line = _encode(message)
        for private, real in self._aliases.items():
            line = line.replace(private, real)
        with self._lock:
            print(line, file=self._replies, flush=True)


def describe_error(error: BaseException) -> Json:
    """A `BridgeError`, with the first line only: a parser's error goes on to quote the file."""
    if isinstance(error, MissingNames):
        return {"missing_names": error.names}
    if isinstance(error, Unanswered):
        return {"unanswered": str(error)}
    if grouped := getattr(error, "exceptions", None):
        return describe_error(grouped[0])
    message = next(iter(str(error).splitlines()), "")
    return {"raised": {"kind": type(error).__name__, "message": message}}


def _encode(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
