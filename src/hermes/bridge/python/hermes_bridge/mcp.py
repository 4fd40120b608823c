"""How Hermes would start its MCP servers, and its own client for those that are behind a URL."""

from __future__ import annotations

import importlib.util
from typing import Any

from . import hooks
from .channel import Json
from .guards import Guards
from .release import Release

# The doctor's own deadline comes first.
_CALL_LIMIT_SECONDS = 3600


def launches(release: Release, names: list[str]) -> Json:
    hooks.require("mcp", release)
    entries = hooks.MCP_CONFIG.call()
    return {
        "has_sdk": importlib.util.find_spec("mcp") is not None,
        "filters_take_globs": hooks.MCP_GLOBS.find() is not None,
        "start_wait": hooks.MCP_WAIT.call(None),
        "servers": {name: _describe(entry) for name, entry in entries.items() if name in names},
    }


def _describe(entry: Json) -> Json:
    if entry.get("url") or not entry.get("command"):
        headers = {name: str(value) for name, value in (entry.get("headers") or {}).items()}
        return {"url": entry.get("url"), "headers": headers}
    own_env = {str(name): str(value) for name, value in (entry.get("env") or {}).items()}
    command, env = hooks.MCP_COMMAND.call(entry["command"], hooks.MCP_ENV.call(own_env))
    return {"command": command, "args": [str(word) for word in entry.get("args") or []], "env": env}


class RemoteServer:
    """One connection through Hermes's client, so with its transports, redirects and proxies."""

    def __init__(self, release: Release, guards: Guards) -> None:
        self._release = release
        self._guards = guards
        self._server: Any = None

    def connect(self, name: str) -> list[str]:
        """Returns the names of the server's tools."""
        hooks.require("mcp client", self._release)
        self._guards.network_open = True
        hooks.MCP_START_LOOP.call()
        self._server = _run(hooks.MCP_CONNECT.call(name, hooks.MCP_CONFIG.call()[name]))
        return [tool.name for tool in _run(self._server.session.list_tools()).tools]

    def call(self, tool: str, arguments: Json) -> Any:
        return _run(self._server.session.call_tool(tool, arguments)).model_dump(by_alias=True)

    def close(self) -> None:
        _run(self._server.shutdown())


def _run(coroutine: Any) -> Any:
    return hooks.MCP_RUN.call(coroutine, _CALL_LIMIT_SECONDS)
