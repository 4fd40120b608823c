"""How Hermes would start its MCP servers."""

from __future__ import annotations

import importlib.util

from . import lookup
from .channel import Json

_MODULES = ("tools.mcp_tool_config", "tools.mcp_tool_schema", "tools.mcp_tool")


def launches(names: list[str]) -> Json:
    load, build_env, resolve = (
        lookup.find(name, within=_MODULES)
        for name in ("_load_mcp_config", "_build_safe_env", "_resolve_stdio_command")
    )

    def describe(entry: Json) -> Json:
        if entry.get("url") or not entry.get("command"):
            headers = {name: str(value) for name, value in (entry.get("headers") or {}).items()}
            return {"url": entry.get("url"), "headers": headers}
        own = {str(name): str(value) for name, value in (entry.get("env") or {}).items()}
        command, env = resolve(entry["command"], build_env(own))
        return {"command": command, "args": [str(word) for word in entry.get("args") or []], "env": env}

    return {
        "has_sdk": importlib.util.find_spec("mcp") is not None,
        "filters_take_globs": lookup.find("matches_name_filter", within=_MODULES) is not None,
        "servers": {name: describe(entry) for name, entry in load().items() if name in names},
    }
