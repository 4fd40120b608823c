"""The browser tools that a new conversation would be offered, platform by platform."""

from __future__ import annotations

import copy
from typing import Any

from . import lookup, route
from .channel import Json


def offered(platforms: list[str]) -> Json:
    model_tools = lookup.require("model_tools")
    tools_config = lookup.require("hermes_cli.tools_config")
    toolsets = lookup.require("toolsets")
    registry = lookup.require("tools.registry").registry
    config = lookup.require("hermes_cli.config").load_config()
    undenied = copy.deepcopy(config)
    denied = (undenied.get("agent") or {}).pop("disabled_toolsets", None)
    if parse := lookup.find("parse_config_string_list", within=("agent.skill_utils",)):
        denied = parse(denied)

    selected: set[str] = set()
    definitions = registry.get_definitions
    needed = {"terminal"} if route.exec_mode() else set()

    def browser_definitions(names: set[str], *rest: Any, **options: Any) -> Any:
        """Other tools' checks call models and vendors, and so does that of `browser_vision`."""
        selected.clear()
        selected.update(names)
        wanted = {name for name in names if name.startswith("browser_") or name in needed}
        return definitions({name for name in wanted if "vision" not in name}, *rest, **options)

    def build(settings: Json, platform: str, disabled: Any) -> tuple[list[str], list[str], bool]:
        enabled = sorted(tools_config._get_platform_tools(settings, platform))
        getattr(model_tools, "_tool_defs_cache", {}).clear()
        tools = lookup.call_with(
            model_tools.get_tool_definitions,
            enabled_toolsets=enabled,
            disabled_toolsets=disabled or None,
            quiet_mode=True,
            skip_tool_search_assembly=True,
        )
        names = [tool["function"]["name"] for tool in tools]
        return enabled, names, bool(selected & {"browser_navigate", "browser_exec"})

    def describe(platform: str) -> Json:
        enabled, names, on = build(config, platform, denied)
        has_terminal = "terminal" in names
        return {
            "toolsets": enabled,
            "tools": [name for name in names if name.startswith("browser_")],
            "on": on,
            "has_terminal": has_terminal,
            "denied": bool(denied) and not on and build(undenied, platform, None)[2],
            "configurable": platform in tools_config.PLATFORMS,
        }

    registry.get_definitions = browser_definitions
    legacy = getattr(model_tools, "_LEGACY_TOOLSET_MAP", ())
    configurable = [entry[0] for entry in tools_config.CONFIGURABLE_TOOLSETS]
    plugins = lookup.find("_get_plugin_toolset_keys", within=("hermes_cli.tools_config",)) or set
    return {
        "platforms": {platform: describe(platform) for platform in platforms},
        "builtin_toolsets": sorted(toolsets.TOOLSETS),
        "other_toolsets": sorted({*toolsets.get_toolset_names(), *legacy, *configurable, *plugins()}),
        "registered": [name for name in registry.get_all_tool_names() if name.startswith("browser_")],
    }
