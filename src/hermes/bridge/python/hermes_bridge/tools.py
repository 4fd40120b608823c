"""Calls Hermes's tools: through its registry where that can be bound, and otherwise through a chat."""

from __future__ import annotations

import functools
import json
from contextlib import suppress
from typing import Any

from . import names
from .channel import Json
from .chat import Chat
from .release import Release, read_text

OPENERS = frozenset({"browser_navigate", "browser_exec"})
TASK = "doctor"


class Tools:
    def __init__(self, release: Release, chat: Chat) -> None:
        self.chat = chat
        self._release = release

    @functools.cached_property
    def has_registry(self) -> bool:
        methods = ("dispatch", "get_definitions", "get_all_tool_names")
        is_whole = all(hasattr(names.find("registry"), method) for method in methods)
        return is_whole and all(map(names.has, ("tool_definitions", "call_tool", "load_config")))

    def load_browser_tools(self) -> None:
        """Loads the plugins and the browser tools. Hermes's many other tools would only cost time."""
        discover = names.find("discover_tools")
        names.replace("discover_tools", lambda *_, **__: self._import_browser_tools())
        if discover and not (self.has_registry and self.registered() & OPENERS):
            discover()

    def registered(self) -> set[str]:
        return set(names.need("registry").get_all_tool_names()) if self.has_registry else set()

    def call(self, tool: str, args: Json) -> Any:
        """Calls a tool as a model would, through the hooks of plugins."""
        if not self.has_registry:
            return self.chat.call(tool, args)
        return parse(names.call("call_tool", tool, dict(args), TASK))

    def dispatch(self, tool: str, args: Json) -> Any:
        """Calls a tool past those hooks, where that is possible."""
        if not self.has_registry:
            return self.chat.call(tool, args)
        return parse(names.need("registry").dispatch(tool, args, task_id=TASK))

    def _import_browser_tools(self) -> list[str]:
        """The modules of an unknown release are told by the tools that they name."""
        files, source = names.TABLE["files"], self._release.source
        pattern = files["browser_code"][0] if self._release.is_known else files["tools"]
        modules = []
        for path in sorted(source.glob(pattern)):
            code = read_text(path)
            if "registry.register(" in code and '"browser_' in code:
                modules.append(".".join(path.relative_to(source).with_suffix("").parts))
                # Hermes too goes on without a tool that does not load.
                with suppress(Exception):
                    names.optional_module(modules[-1])
        return modules


def parse(reply: Any) -> Any:
    return json.loads(reply) if isinstance(reply, str) else reply
