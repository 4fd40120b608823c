"""One conversation's agent: which browser tools it has, which it may have, and how it gets them."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from . import names

Schema = dict[str, Any]

PAGE_TOOLS = ("browser_navigate", "browser_exec")
# The ends of the names under which MCP servers offer a page.
MCP_PAGE_TOOLS = ("_browser_navigate", "_navigate_page", "_new_page")
SEARCH_TOOL = "tool_search"
# These take their toolsets from the settings of `cli`.
LOCAL_PLATFORMS = ("", "tui", "desktop")
# To disable the bundle of a platform takes away only the tools that are special to it.
BUNDLE_PREFIX = "hermes-"


def opens_pages(tools: Iterable[str]) -> bool:
    return any(tool in PAGE_TOOLS for tool in tools)


class Agent:
    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self.identity = id(agent)
        self.platform = str(getattr(agent, "platform", None) or "")
        self.enabled: list[str] | None = getattr(agent, names.spelling("agent_attributes.enabled"))
        self.disabled: list[str] = list(
            getattr(agent, names.spelling("agent_attributes.disabled"), None) or []
        )

    @property
    def tools(self) -> set[str]:
        return set(getattr(self._agent, names.spelling("attributes.agent_tools")))

    def browser_tools(self) -> list[str]:
        return sorted(tool for tool in self.tools if tool.startswith("browser_"))

    def has_other_browser(self) -> bool:
        return any(tool.endswith(MCP_PAGE_TOOLS) for tool in self.tools)

    def is_copy(self) -> bool:
        """Hermes reviews a conversation with a copy of its agent, under the same id."""
        return bool(getattr(self._agent, names.spelling("agent_attributes.is_copy"), False))

    def is_granted(self, home: Path) -> bool:
        """Whether its toolsets have the browser, and the settings have not taken that back since."""
        if not _grants_browser(self.enabled, self.disabled):
            return False
        built = getattr(self._agent, names.spelling("agent_attributes.built"), None)
        config = Path(names.call("plugin.home") or home, "config.yaml")
        if built and config.exists() and os.path.getmtime(config) < built.timestamp():
            return True
        return _grants_browser(*_toolsets_in_settings(self.platform))

    def fresh_browser_tools(self, extra_disabled: list[str]) -> tuple[list[Schema], list[str]]:
        """Asks Hermes. Returns the tools to offer, and the names of those that it keeps behind its search."""
        definitions = names.find("code.tool_definitions")
        ask = functools.partial(definitions, self.enabled, [*self.disabled, *extra_disabled], quiet_mode=True)
        dropped = names.call("plugin.dropped_tools", self._agent) or ()
        offered = _browser_schemas(ask(), dropped)
        can_search = "skip_tool_search_assembly" in inspect.signature(definitions).parameters
        if opens_pages(map(name_of, offered)) or not (can_search and SEARCH_TOOL in self.tools):
            return offered, []
        return offered, [
            name_of(tool) for tool in _browser_schemas(ask(skip_tool_search_assembly=True), dropped)
        ]

    def add(self, schemas: list[Schema]) -> list[str]:
        """Appends those that it lacks. The others keep their places, and with them most of the prompt."""
        attribute = names.spelling("agent_attributes.schemas")
        with names.find("plugin.tools_lock") or nullcontext():
            known = self.tools
            new = [schema for schema in schemas if name_of(schema) not in known]
            added = [name_of(schema) for schema in new]
            setattr(self._agent, attribute, [*(getattr(self._agent, attribute) or []), *new])
            setattr(self._agent, names.spelling("attributes.agent_tools"), {*known, *added})
        names.call("plugin.store_tools", self._agent)
        return added


def name_of(schema: Schema) -> str:
    return str(schema["function"]["name"])


def _browser_schemas(schemas: list[Schema], dropped: Iterable[str]) -> list[Schema]:
    return [tool for tool in schemas if name_of(tool).startswith("browser_") and name_of(tool) not in dropped]


def _toolsets_in_settings(platform: str) -> tuple[list[str] | None, list[str]]:
    """The enabled and the disabled ones. A platform without a list of its own has the browser."""
    config = names.call("code.load_config")
    if config is None:
        return [], []
    enabled = (config.get("platform_toolsets") or {}).get("cli" if platform in LOCAL_PLATFORMS else platform)
    disabled = (config.get("agent") or {}).get("disabled_toolsets") or []
    if isinstance(disabled, str):
        disabled = [name.strip("[]'\" ") for name in disabled.split(",")]
    return [str(name) for name in enabled] if isinstance(enabled, list) else None, list(map(str, disabled))


def _grants_browser(enabled: list[str] | None, disabled: list[str]) -> bool:
    is_enabled = enabled is None or any(map(_has_browser, enabled))
    return is_enabled and not any(
        _has_browser(name) for name in disabled if not name.startswith(BUNDLE_PREFIX)
    )


@functools.lru_cache(maxsize=256)
def _has_browser(toolset: str) -> bool:
    tools = names.call("code.resolve_toolset", toolset)
    if tools is None:
        return toolset in ("browser", "all") or toolset.startswith(BUNDLE_PREFIX)
    return opens_pages(tools)
