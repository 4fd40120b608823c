"""Finds the objects that Hermes works with as it calls the plugin, and that it does not pass."""

from __future__ import annotations

import contextvars
import inspect
import weakref
from collections.abc import Iterator
from typing import Any

from . import names

# Hermes's own call is a few frames away. Further up there may be the agent that delegated to this one.
MOST_FRAMES = 14


def agent_of(session_id: str) -> Any:
    """The agent whose turn begins, in any kind of process, or None.

    Earlier releases call a hook on the turn's own stack. Later ones use a thread, with a copy of the context.
    """
    tools = names.spelling("attributes.agent_tools")
    for found in (*_variables("agent", "self"), *_context_values()):
        if tools in getattr(found, "__dict__", ()) and getattr(found, "session_id", None) == session_id:
            return found
    return None


def platform_of_command() -> str:
    """Where a slash command was sent, if that can be told."""
    for source in _variables("source"):
        if platform := getattr(getattr(source, "platform", None), "value", None):
            return str(platform)
    return str(names.call("plugin.session_variable", "HERMES_SESSION_PLATFORM") or "")


def _variables(*wanted: str) -> Iterator[Any]:
    frame = inspect.currentframe()
    for _ in range(MOST_FRAMES):
        frame = frame.f_back if frame else None
        if frame is None:
            return
        for name in wanted:
            if name in frame.f_code.co_varnames or name in frame.f_code.co_cellvars:
                yield frame.f_locals.get(name)


def _context_values() -> Iterator[Any]:
    for value in contextvars.copy_context().values():
        yield value() if type(value) is weakref.ref else value
