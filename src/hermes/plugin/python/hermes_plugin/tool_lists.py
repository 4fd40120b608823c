"""Has Hermes build a tool list, without running or forgetting the check of any tool but the browser's.

Another tool's check may fail for a moment, as when Docker is busy. Hermes would then keep that answer,
and new conversations would lack the tool.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from . import names, shared
from .agents import Agent, Schema, Toolsets, is_browser_tool, name_of

SEARCH_TOOL = "tool_search"
SKIP_SEARCH = "skip_tool_search_assembly"


class BrowserTools(NamedTuple):
    every: list[Schema]
    # Hermes may keep the others behind its tool search.
    offered: list[Schema]


def selected_by(toolsets: Toolsets) -> set[str]:
    """The names of the tools that these toolsets stand for. No check is run."""
    selected: set[str] = set()

    def note(tools: set[str]) -> list[Schema]:
        selected.update(tools)
        return []

    _build(toolsets, note, skip_search=True)
    return selected


def browser_tools(agent: Agent, allowed: set[str]) -> BrowserTools:
    """Those among `allowed` that Hermes would give the agent now."""
    wanted = {*filter(is_browser_tool, allowed)} - {
        *(names.call("plugin.dropped_tools", agent.original) or ())
    }
    available = names.need("code.registry").get_definitions(wanted, quiet=True)
    if not available:
        return BrowserTools([], [])
    # Hermes fits a browser tool to its neighbours, and offers browser_exec only beside a terminal.
    others = [schema for schema in agent.schemas if name_of(schema) in allowed - wanted]

    def build(skip_search: bool) -> list[Schema]:
        built = _build(agent.toolsets, lambda _: [*others, *available], skip_search)
        return [schema for schema in built if name_of(schema) in wanted]

    every = build(skip_search=True)
    return BrowserTools(every, build(skip_search=False) if SEARCH_TOOL in agent.tools else every)


def add_to_cached(toolsets: Toolsets, tools: BrowserTools) -> None:
    """Completes the lists that Hermes keeps for these toolsets, since it refreshes an agent from them."""
    for skip_search, schemas in ((False, tools.offered), (True, tools.every)):
        for cached in _cached_lists(toolsets, skip_search):
            known = {name_of(schema) for schema in cached}
            cached.extend([schema for schema in schemas if name_of(schema) not in known])
    shared.note_changed_cache()


def _cached_lists(toolsets: Toolsets, skip_search: bool) -> list[list[Schema]]:
    lists = dict(names.find("memory.tool_lists") or {})
    if make_key := names.find("plugin.tool_list_key"):
        key = make_key(toolsets.enabled, toolsets.disabled, skip_search)
        return [lists[key]] if key in lists else []
    # In releases without that function, a key starts with the toolsets.
    enabled = None if toolsets.enabled is None else frozenset(toolsets.enabled)
    start = (enabled, frozenset(toolsets.disabled) or None)
    return [cached for key, cached in lists.items() if key[:2] == start]


def _build(toolsets: Toolsets, define: Callable[[set[str]], list[Schema]], skip_search: bool) -> list[Schema]:
    """Runs Hermes's own builder, with `define` in place of the registry that would check each tool.

    It runs as a copy with globals of its own, so no other thread sees a difference.
    """
    builder = names.need("plugin.build_tool_list")
    if not {"registry", "get_definitions"} <= {*builder.__code__.co_names}:
        raise LookupError("this release builds its tool lists in another way")
    registry = SimpleNamespace(get_definitions=lambda tools, **_: define(tools))
    scope = {**builder.__globals__, "registry": registry}
    copy = FunctionType(builder.__code__, scope, argdefs=builder.__defaults__, closure=builder.__closure__)
    copy.__kwdefaults__ = builder.__kwdefaults__
    options: dict[str, Any] = {"quiet_mode": True}
    if SKIP_SEARCH in inspect.signature(builder).parameters:
        options[SKIP_SEARCH] = skip_search
    return list(copy(toolsets.enabled, toolsets.disabled, **options))
