"""The installed Hermes release: its modules, and the generation that its files show."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

# The first row whose files all exist gives the generation. `facts/generation.rs` has its properties.
GENERATIONS = (
    ("pm", ("tools/browser_tool.py", "pm")),
    ("npx", ("tools/browser_tool.py", "tools/browser_use_cli.py")),
    ("classic", ("tools/browser_tool.py",)),
    ("launcher", ("tools/browser_launcher.py",)),
)


class MissingHooks(Exception):
    """This release lacks functions or modules that a step needs."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(", ".join(names))
        self.names = names


@dataclass(frozen=True)
class Release:
    source: Path

    @functools.cached_property
    def generation(self) -> str:
        matching = (name for name, files in GENERATIONS if all(map(self.has, files)))
        return next(matching, "unknown")

    @functools.cached_property
    def browser_code(self) -> str:
        patterns = ("tools/browser*.py", "hermes_cli/browser*.py", "plugins/browser/**/*.py")
        return "".join(read_text(path) for pattern in patterns for path in self.source.glob(pattern))

    def has(self, file: str) -> bool:
        return (self.source / file).exists()


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


@functools.cache
def optional_module(name: str) -> ModuleType | None:
    """The module, or None if this Hermes has none. One that exists and is broken raises."""
    try:
        if importlib.util.find_spec(name) is None:
            return None
    except ModuleNotFoundError:
        return None
    return importlib.import_module(name)


def module(name: str) -> Any:
    if found := optional_module(name):
        return found
    raise MissingHooks([f"module {name}"])


def call_with(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls `function` with those of the options that this release knows."""
    known = inspect.signature(function).parameters
    return function(*args, **{name: value for name, value in options.items() if name in known})
