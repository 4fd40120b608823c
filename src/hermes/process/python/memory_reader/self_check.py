"""Proves the method on this Python, by reading known values from a child process."""

from __future__ import annotations

import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from weakref import ReferenceType

from . import specimens, system
from .errors import ReaderError, UnsettledError
from .interpreter import Interpreter
from .objects import RemoteObject

START_SECONDS = 5.0


def run() -> None:
    try:
        with _specimen_process() as pid, system.opened(pid) as process:
            passed = _holds_specimens(Interpreter(process, system.read_maps(pid)))
    except OSError:
        raise ReaderError("The reader could not start and read a test process of its own.") from None
    if not passed:
        raise ReaderError("The reader misread known values on this Python, so it cannot be trusted here.")


@contextmanager
def _specimen_process() -> Iterator[int]:
    command = [sys.executable, "-I", "-S", "-B", specimens.__file__]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        try:
            if not _speaks_in_time(child):
                raise ChildProcessError
            yield child.pid
        finally:
            child.kill()


def _speaks_in_time(child: subprocess.Popen[bytes]) -> bool:
    timer = threading.Timer(START_SECONDS, child.kill)
    timer.start()
    try:
        return bool(child.stdout and child.stdout.read(1))
    finally:
        timer.cancel()


def _holds_specimens(interpreter: Interpreter) -> bool:
    try:
        return _matches(interpreter.modules().item("__main__").attribute("SPECIMENS"), specimens.SPECIMENS)
    except UnsettledError:
        return False


def _matches(remote: RemoteObject, known: object) -> bool:
    """Recurses as deep as the known value goes, whatever the other process holds."""
    if remote.is_callable() != callable(known):
        return False
    if isinstance(known, dict):
        keys = [key for key, _ in remote.items()]
        return _all_match(keys, list(known)) and _all_match(remote.values(), list(known.values()))
    if isinstance(known, tuple | list):
        return _all_match(remote.elements(), known)
    if isinstance(known, set | frozenset):
        return sorted(element.as_int() for element in remote.elements()) == sorted(known)
    if isinstance(known, specimens.Instance):
        return _instance_matches(remote, known)
    if isinstance(known, ReferenceType):
        return _matches(remote.referent(), known())
    return _scalar_matches(remote, known)


def _all_match(remotes: list[RemoteObject], knowns: Sequence[object]) -> bool:
    return len(remotes) == len(knowns) and all(map(_matches, remotes, knowns))


def _instance_matches(remote: RemoteObject, known: specimens.Instance) -> bool:
    attributes = vars(known)
    return (
        remote.class_name() == type(known).__name__
        and all(_matches(remote.attribute(name), value) for name, value in attributes.items())
        and remote.get_attribute(f"attribute_{len(attributes)}") is None
    )


def _scalar_matches(remote: RemoteObject, known: object) -> bool:
    if isinstance(known, bool):
        return remote.as_bool() == known
    if isinstance(known, int):
        return remote.as_int() == known
    if isinstance(known, float):
        return remote.as_float() == known
    if isinstance(known, str):
        return remote.as_str() == known
    if isinstance(known, bytes):
        return remote.as_bytes() == known
    if isinstance(known, FunctionType):
        return remote.function_name() == known.__name__
    return known is None and remote.is_none()
