"""Looks up Hermes's private names, each by its section and key in the table of names.

Nothing is imported here. A module that Hermes has not loaded has cached nothing, and loading one has effects.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

TABLE: dict[str, Any] = {}


def spelling(key: str) -> Any:
    section, _, name = key.partition(".")
    return TABLE[section][name]


def find(key: str) -> Any:
    """What this process has under the key, or None."""
    return next((scope[name] for scope, name in _places(key) if name in scope), None)


def call(key: str, *args: Any) -> Any:
    """The function's answer, or None in a release that does not have it."""
    function = find(key)
    return function(*args) if function else None


def need(key: str) -> Any:
    """The same as `find`, for a name without which the plugin must not go on."""
    found = find(key)
    if found is None:
        raise LookupError(f"this Hermes has not loaded {spelling(key)}")
    return found


def assign(key: str, value: object) -> None:
    for scope, name in _places(key):
        if name in scope:
            scope[name] = value


def is_missing(key: str) -> bool:
    """Whether its module is loaded, and has no such name."""
    places = list(_places(key))
    return bool(places) and not any(name in scope for scope, name in places)


def _places(key: str) -> Iterator[tuple[dict[str, Any], str]]:
    spellings = spelling(key)
    for one in [spellings] if isinstance(spellings, str) else spellings:
        place, _, name = one.partition(":")
        for module_name in TABLE["groups"].get(place, [place]):
            module = sys.modules.get(module_name)
            if module and not getattr(module.__spec__, "_initializing", False):
                yield vars(module), name
