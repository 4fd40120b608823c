"""The browser tools that a new conversation would be offered, platform by platform."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

from . import hooks, questions
from .channel import Json
from .release import Release, call_with, module, optional_module

_OPENERS = {"browser_navigate", "browser_exec"}


class ToolList(NamedTuple):
    toolsets: list[str]
    tools: list[str]
    # Whether the settings select the browser tools, whatever their checks say.
    selects_browser: bool


class ToolListBuilder:
    """Builds tool lists as Hermes does, but runs only the checks of the browser tools.

    The checks of other tools call models and vendors, and so does that of `browser_vision`.
    """

    def __init__(self, also_checked: set[str]) -> None:
        self._also_checked = also_checked
        self._selected: set[str] = set()
        self._model_tools = module("model_tools")
        registry = module("tools.registry").registry
        self._definitions = registry.get_definitions
        registry.get_definitions = self._browser_definitions

    def build(self, config: Json, platform: str, denied: Any) -> ToolList:
        enabled = sorted(hooks.PLATFORM_TOOLSETS.call(config, platform))
        getattr(self._model_tools, "_tool_defs_cache", {}).clear()
        self._selected = set()
        tools = call_with(
            self._model_tools.get_tool_definitions,
            enabled_toolsets=enabled,
            disabled_toolsets=denied or None,
            quiet_mode=True,
            skip_tool_search_assembly=True,
        )
        names = [tool["function"]["name"] for tool in tools]
        return ToolList(enabled, names, bool(self._selected & _OPENERS))

    def _browser_definitions(self, names: set[str], *rest: Any, **options: Any) -> Any:
        self._selected = set(names)
        wanted = {name for name in names if name.startswith("browser_") or name in self._also_checked}
        return self._definitions({name for name in wanted if "vision" not in name}, *rest, **options)


def offered(release: Release, platforms: list[str], named: str | None) -> Json:
    hooks.require("tools", release)
    builder = ToolListBuilder({"terminal"} if questions.exec_mode(release) else set())
    config = module("hermes_cli.config").load_config()
    all_tools = module("tools.registry").registry.get_all_tool_names()
    return {
        "platforms": {platform: _describe(builder, config, platform) for platform in platforms},
        "known_platforms": _known_platforms(named) if named else [],
        "builtin_toolsets": sorted(module("toolsets").TOOLSETS),
        "denying_browser": _denying_browser(config),
        "other_toolsets": _other_toolsets(),
        "registered": [name for name in all_tools if name.startswith("browser_")],
    }


def _describe(builder: ToolListBuilder, config: Json, platform: str) -> Json:
    without_deny_list = copy.deepcopy(config)
    denied = (without_deny_list.get("agent") or {}).pop("disabled_toolsets", None)
    if parse := getattr(optional_module("agent.skill_utils"), "parse_config_string_list", None):
        denied = parse(denied)
    built = builder.build(config, platform, denied)
    could_be_denied = bool(denied) and not built.selects_browser
    return {
        "toolsets": built.toolsets,
        "tools": [name for name in built.tools if name.startswith("browser_")],
        "on": built.selects_browser,
        "has_terminal": "terminal" in built.tools,
        "denied": could_be_denied and builder.build(without_deny_list, platform, None).selects_browser,
    }


def _known_platforms(named: str) -> list[str]:
    """Plugins bring platforms too. Listing those loads them all, so it is done only where it may matter."""
    known = {*getattr(module("hermes_cli.tools_config"), "PLATFORMS", ())}
    if named not in known:
        known |= {platform.value for platform in getattr(optional_module("gateway.config"), "Platform", ())}
        known |= {*(hooks.ALL_PLATFORMS.call() or ())}
    return sorted(known)


def _denying_browser(config: Json) -> list[str]:
    denied = (config.get("agent") or {}).get("disabled_toolsets")
    resolve = getattr(module("toolsets"), "resolve_toolset", lambda name: ())
    names = map(str, denied) if isinstance(denied, list) else ()
    return [name for name in names if name == "browser" or _OPENERS & set(resolve(name))]


def _other_toolsets() -> list[str]:
    legacy = getattr(module("model_tools"), "_LEGACY_TOOLSET_MAP", ())
    configurable = [entry[0] for entry in module("hermes_cli.tools_config").CONFIGURABLE_TOOLSETS]
    plugins = hooks.PLUGIN_TOOLSETS.call() or ()
    return sorted({*module("toolsets").get_toolset_names(), *legacy, *configurable, *plugins})
