"""One request in the only argument, and one line of JSON in answer: `{"memory": ...}` or `{"error": ...}`.

Standard input is the process, which the caller has opened: /proc/PID/mem, or a handle. The request has:

- `pid`
- `variables`: the names of the environment variables to read
- `names`: the parts `memory` and `attributes` of the table of Hermes's names
- `plugins`, optionally: the names of plugins to look for
- `maps`, optionally: the lines of /proc/PID/maps, or just those with offset 0. Landlock forbids opening that
  file, so a caller that confines the reader must pass it.
"""

from __future__ import annotations

import json
import sys
import time
from typing import NamedTuple

from . import hermes, layout, self_check, system
from .errors import ReaderError, UnsettledError
from .interpreter import Interpreter

MAX_VARIABLES = 256
RETRY_SECONDS = 1.0
PAUSE_SECONDS = 0.1


class Request(NamedTuple):
    pid: int
    variables: list[str]
    names: hermes.Names
    maps: str | None
    plugins: list[str]


def main() -> None:
    print(json.dumps(answer(sys.argv[1:])))


def answer(arguments: list[str]) -> hermes.Json:
    try:
        return {"memory": _read(_parse(arguments))}
    except ReaderError as error:
        return {"error": str(error)}
    except Exception as error:
        # Its message could quote the process's memory.
        return {"error": f"The reader failed with an unexpected {type(error).__name__}."}


def _parse(arguments: list[str]) -> Request:
    try:
        (text,) = arguments
        fields = json.loads(text)
        request = Request(
            fields["pid"],
            fields["variables"],
            hermes.Names(**fields["names"]),
            fields.get("maps"),
            fields.get("plugins", []),
        )
    except (ValueError, KeyError, TypeError):
        request = None
    if request is None or not _is_valid(request):
        raise ReaderError("The request to the reader is malformed.")
    return request


def _is_valid(request: Request) -> bool:
    return (
        isinstance(request.pid, int)
        and isinstance(request.variables, list)
        and len(request.variables) <= MAX_VARIABLES
        and all(isinstance(name, str) for name in request.variables)
        and (request.maps is None or isinstance(request.maps, str))
    )


def _read(request: Request) -> hermes.Json:
    layout.require_known_python()
    maps = system.read_maps(request.pid) if request.maps is None else request.maps
    interpreter = Interpreter(system.examined(request.pid), maps)
    self_check.run()
    return _read_when_settled(interpreter, request)


def _read_when_settled(interpreter: Interpreter, request: Request) -> hermes.Json:
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return _read_twice(interpreter, request)
        except UnsettledError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(PAUSE_SECONDS)


def _read_twice(interpreter: Interpreter, request: Request) -> hermes.Json:
    """The process runs on meanwhile, so a single pass may see half of a change."""
    now = time.monotonic()
    first = hermes.read(interpreter.modules(), request.names, request.variables, now, request.plugins)
    second = hermes.read(interpreter.modules(), request.names, request.variables, now, request.plugins)
    if first != second:
        raise UnsettledError("The process's caches kept changing while they were being read.")
    return first
