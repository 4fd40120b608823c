"""How Hermes would start and filter its MCP servers, and its own client for those that are behind a URL."""

from __future__ import annotations

import importlib
from typing import Any

from . import names
from .channel import Json
from .guards import Guards

# The doctor's own deadline comes first.
_CALL_LIMIT_SECONDS = 3600


def launches(servers: list[str]) -> Json:
    names.require("mcp_config", "mcp_env", "mcp_command")
    entries = names.call("mcp_config")
    return {
        "has_sdk": names.module_exists("mcp"),
        "start_wait": names.call("mcp_wait", None),
        "servers": {name: _describe(entry) for name, entry in entries.items() if name in servers},
    }


def _describe(entry: Json) -> Json:
    if entry.get("url") or not entry.get("command"):
        headers = {name: str(value) for name, value in (entry.get("headers") or {}).items()}
        return {"command": "", "args": [], "env": {}, "url": entry.get("url"), "headers": headers}
    own_env = {str(name): str(value) for name, value in (entry.get("env") or {}).items()}
    command, env = names.call("mcp_command", entry["command"], names.call("mcp_env", own_env))
    args = [str(word) for word in entry.get("args") or []]
    return {"command": command, "args": args, "env": env, "url": None, "headers": {}}


def apply_filters(name: str, tools: list[str], patterns: list[str]) -> Json:
    """Has Hermes register a server's tools: under the entry's own filters, and under each pattern alone."""
    names.require("mcp_config", "mcp_server", "mcp_register")
    server = names.call("mcp_server", name)
    sdk = importlib.import_module("mcp.types")
    listed = [sdk.Tool(name=tool, inputSchema={"type": "object"}) for tool in tools]
    setattr(server, names.TABLE["attributes"]["mcp_tools"], listed)

    def register(filters: Json) -> Any:
        entry = {"tools": {**filters, "resources": False, "prompts": False}}
        return names.call("mcp_register", name, server, entry)

    # Hermes gives each tool a longer name.
    own_names = dict(zip(register({}), tools, strict=True))

    def admitted(filters: Json) -> list[str]:
        return [own_names[registered] for registered in register(filters)]

    return {
        "admitted": admitted(names.call("mcp_config")[name].get("tools") or {}),
        "matches": {pattern: admitted({"include": [pattern]}) for pattern in patterns},
    }


class RemoteServer:
    """One connection through Hermes's client, so with its transports, redirects and proxies."""

    def __init__(self, guards: Guards) -> None:
        self._guards = guards
        self._server: Any = None

    def connect(self, name: str) -> list[str]:
        """Returns the names of the server's tools."""
        names.require("mcp_config", "mcp_start_loop", "mcp_run", "mcp_connect")
        self._guards.network.is_open = True
        names.call("mcp_start_loop")
        self._server = _run(names.call("mcp_connect", name, names.call("mcp_config")[name]))
        return [tool.name for tool in _run(self._server.session.list_tools()).tools]

    def call(self, tool: str, arguments: Json) -> Any:
        return _run(self._server.session.call_tool(tool, arguments)).model_dump(by_alias=True)

    def close(self) -> None:
        _run(self._server.shutdown())


def _run(coroutine: Any) -> Any:
    return names.call("mcp_run", coroutine, _CALL_LIMIT_SECONDS)
