"""Looks up Hermes's private names. They are in `facts/names.toml`, which the doctor sends as it starts us."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

TABLE: dict[str, Any] = {}


class MissingNames(Exception):
    """This release lacks functions or modules that a step needs."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(", ".join(names))
        self.names = names


def find(key: str) -> Any:
    """What this release has under the key, or None."""
    found = next(_bindings(key), None)
    return found[1] if found else None


def has(key: str) -> bool:
    return find(key) is not None


def need(key: str) -> Any:
    require(key)
    return find(key)


def require(*keys: str) -> None:
    if missing := [key for key in keys if not has(key)]:
        raise MissingNames(spellings(missing))


def call(key: str, *args: Any, **options: Any) -> Any:
    """The function's answer, or None in a release that does not have it."""
    function = find(key)
    return call_with(function, *args, **options) if function else None


def call_with(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls `function` with those of the options that this release knows."""
    known = inspect.signature(function).parameters if options else ()
    return function(*args, **{name: value for name, value in options.items() if name in known})


def replace(key: str, value: Any) -> None:
    """Rebinds the name in its own module, and in every module that has imported it."""
    for name, original in list(_bindings(key)):
        for loaded in list(sys.modules.values()):
            scope = vars(loaded) if isinstance(loaded, ModuleType) else {}
            if name in scope and scope[name] is original:
                scope[name] = value


def fix_answer(key: str, answer: Any) -> None:
    replace(key, lambda *_, **__: answer)


def spellings(keys: Iterable[str]) -> list[str]:
    """The newest spelling of each."""
    return [TABLE["code"][key][0].rpartition(":")[2] for key in keys]


def _bindings(key: str) -> Iterator[tuple[str, Any]]:
    for spelling in TABLE["code"][key]:
        place, _, name = spelling.partition(":")
        for module in map(optional_module, TABLE["groups"].get(place, [place])):
            if module is None:
                continue
            if not name:
                yield "", module
            elif name in vars(module):
                yield name, vars(module)[name]
            # A package may load its names only when they are asked for.
            elif hasattr(module, "__path__") and hasattr(module, name):
                yield name, getattr(module, name)


@functools.cache
def optional_module(name: str) -> ModuleType | None:
    """The module, or None if this Hermes has none. One that exists and is broken raises."""
    return importlib.import_module(name) if module_exists(name) else None


def module_exists(name: str) -> bool:
    try:
        return name in sys.modules or importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:
        return False
