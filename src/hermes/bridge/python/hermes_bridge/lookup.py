"""Finds Hermes's functions, which change their names and modules between releases."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

BROWSER_MODULES = (
    "tools.browser_tool_install",
    "tools.browser_tool_cloud",
    "tools.browser_tool_cdp",
    "tools.browser_tool_session",
    "tools.browser_tool_lifecycle",
    "tools.browser_tool_real_profile",
    "tools.browser_session_cloud",
    "tools.browser_session_cdp",
    "tools.browser_launcher",
    "tools.browser_use_cli",
    "tools.browser_tool",
    "hermes_cli.browser_runtime",
)


@functools.cache
def module(name: str) -> ModuleType | None:
    """The module, or None if this Hermes has none. One that exists and is broken raises."""
    try:
        if importlib.util.find_spec(name) is None:
            return None
    except ModuleNotFoundError:
        return None
    return importlib.import_module(name)


def require(name: str) -> Any:
    return importlib.import_module(name)


def find(*names: str, within: tuple[str, ...] = BROWSER_MODULES) -> Any:
    """The first of `names` that one of the modules defines, or None."""
    scopes = [vars(found) for found in map(module, within) if found]
    return next((scope[name] for name in names for scope in scopes if name in scope), None)


def call(*names: str) -> Any:
    """The answer of the first function that exists, or None."""
    function = find(*names)
    return function() if function else None


def replace(value: Any, *names: str, within: tuple[str, ...] = BROWSER_MODULES) -> None:
    """Rebinds `names` in every module that has them."""
    for scope in [vars(found) for found in map(module, within) if found]:
        scope.update({name: value for name in names if name in scope})


def call_with(function: Callable[..., Any], **options: Any) -> Any:
    """Calls `function` with those of the options that this release knows."""
    known = inspect.signature(function).parameters
    return function(**{name: value for name, value in options.items() if name in known})
