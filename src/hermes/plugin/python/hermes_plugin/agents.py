"""One conversation's agent: which tools it has, and how it gains or loses browser tools."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple

from . import names

Schema = dict[str, Any]

PAGE_TOOLS = ("browser_navigate", "browser_exec")
# The ends of the names under which MCP servers offer a page.
MCP_PAGE_TOOLS = ("_browser_navigate", "_navigate_page", "_new_page")


class Toolsets(NamedTuple):
    # None stands for all of them.
    enabled: list[str] | None
    disabled: list[str]


def opens_pages(tools: Iterable[str]) -> bool:
    return any(tool in PAGE_TOOLS for tool in tools)


def is_browser_tool(name: str) -> bool:
    return name.startswith("browser_")


def name_of(schema: Schema) -> str:
    return str(schema["function"]["name"])


class Agent:
    def __init__(self, original: Any) -> None:
        self.original = original
        self.identity = id(original)
        self.platform = str(getattr(original, "platform", None) or "")
        enabled = getattr(original, names.spelling("agent_attributes.enabled"))
        disabled = getattr(original, names.spelling("agent_attributes.disabled"))
        self.toolsets = Toolsets(None if enabled is None else list(enabled), list(disabled or []))

    @property
    def tools(self) -> set[str]:
        return set(getattr(self.original, names.spelling("attributes.agent_tools")))

    @property
    def schemas(self) -> list[Schema]:
        return list(self._attribute("schemas") or [])

    def browser_tools(self) -> list[str]:
        return sorted(filter(is_browser_tool, self.tools))

    def has_other_browser(self) -> bool:
        return any(tool.endswith(MCP_PAGE_TOOLS) for tool in self.tools)

    def is_copy(self) -> bool:
        """Hermes reviews a conversation with a copy of its agent, under the same id."""
        return bool(self._attribute("is_copy"))

    def is_subagent(self) -> bool:
        return self.platform == "subagent" or bool(self._attribute("depth"))

    def is_child_of(self, other: Agent) -> bool:
        return self.is_subagent() and self._attribute("parent_id") == other.original.session_id

    def add(self, schemas: list[Schema]) -> list[str]:
        """Appends those that it lacks. The others keep their places, and with them most of the prompt."""
        with names.find("plugin.tools_lock") or nullcontext():
            new = [schema for schema in schemas if name_of(schema) not in self.tools]
            added = [name_of(schema) for schema in new]
            self._set_tools([*self.schemas, *new], {*self.tools, *added})
        names.call("plugin.store_tools", self.original)
        return added

    def remove_browser_tools(self) -> None:
        with names.find("plugin.tools_lock") or nullcontext():
            kept = [schema for schema in self.schemas if not is_browser_tool(name_of(schema))]
            self._set_tools(kept, self.tools - {*self.browser_tools()})
        names.call("plugin.store_tools", self.original)

    def _set_tools(self, schemas: list[Schema], tools: set[str]) -> None:
        setattr(self.original, names.spelling("agent_attributes.schemas"), schemas)
        setattr(self.original, names.spelling("attributes.agent_tools"), tools)

    def _attribute(self, key: str) -> Any:
        return getattr(self.original, names.spelling(f"agent_attributes.{key}"), None)
