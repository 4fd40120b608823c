"""The browser tools that a new conversation would be offered, platform by platform."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from . import names
from .channel import Json
from .hermes import Hermes
from .tools import OPENERS


class ToolList(NamedTuple):
    toolsets: list[str]
    tools: list[str]
    # Whether the settings select the browser tools, whatever their checks say.
    selects_browser: bool

    def describe(self, is_denied: bool) -> Json:
        return {
            "toolsets": self.toolsets,
            "tools": [name for name in self.tools if name.startswith("browser_")],
            "on": self.selects_browser,
            "has_terminal": "terminal" in self.tools,
            "denied": is_denied,
        }


class ToolListBuilder:
    """Builds tool lists as Hermes does, but runs only the checks of the browser tools.

    The checks of other tools call models and vendors, and so does that of `browser_vision`.
    """

    def __init__(self, also_checked: set[str]) -> None:
        self._also_checked = also_checked
        self._selected: set[str] = set()
        registry = names.need("registry")
        self._definitions = registry.get_definitions
        registry.get_definitions = self._browser_definitions

    def build(self, enabled: list[str], denied: Any) -> ToolList:
        (names.find("tool_list_memo") or {}).clear()
        self._selected = set()
        tools = names.call(
            "tool_definitions",
            enabled_toolsets=enabled,
            disabled_toolsets=denied or None,
            quiet_mode=names.has("tool_list_memo"),
            skip_tool_search_assembly=True,
        )
        offered = [tool["function"]["name"] for tool in tools]
        return ToolList(enabled, offered, bool(self._selected & OPENERS))

    def _browser_definitions(self, tools: set[str], *rest: Any, **options: Any) -> Any:
        self._selected = set(tools)
        wanted = {name for name in tools if name.startswith("browser_") or name in self._also_checked}
        return self._definitions({name for name in wanted if "vision" not in name}, *rest, **options)


def offered(
    hermes: Hermes, platforms: list[str], named: str | None, jobs: list[list[str] | None], is_exec: bool
) -> Json:
    """The first platform is the one that matters most. `jobs` are the toolsets of scheduled jobs."""
    if not hermes.tools.has_registry:
        lists = (
            "jobs",
            "known_platforms",
            "builtin_toolsets",
            "denying_browser",
            "other_toolsets",
            "registered",
        )
        return {"platforms": _from_chat(hermes, platforms), **dict.fromkeys(lists, ())}
    builder = ToolListBuilder({"terminal"} if is_exec else set())
    config = names.call("load_config")
    return {
        "platforms": {name: _describe(builder, config, partial(_of_platform, name)) for name in platforms},
        "jobs": [_describe(builder, config, partial(_of_job, toolsets)) for toolsets in jobs],
        "known_platforms": _known_platforms(named) if named else [],
        "builtin_toolsets": sorted(names.find("toolsets") or ()),
        "denying_browser": _denying_browser(config),
        "other_toolsets": _other_toolsets(),
        "registered": sorted(name for name in hermes.tools.registered() if name.startswith("browser_")),
    }


def _of_platform(platform: str, config: Json) -> list[str]:
    if names.has("platform_toolsets"):
        return sorted(names.call("platform_toolsets", config, platform))
    return _as_written((config.get("platform_toolsets") or {}).get(platform))


def _of_job(toolsets: list[str] | None, config: Json) -> list[str]:
    enabled = names.call("job_toolsets", {"enabled_toolsets": toolsets}, config)
    return (toolsets or _of_platform("cron", config)) if enabled is None else list(enabled)


def _describe(builder: ToolListBuilder, config: Json, enabled_by: Callable[[Json], list[str]]) -> Json:
    without_deny_list = copy.deepcopy(config)
    denied = (without_deny_list.get("agent") or {}).pop("disabled_toolsets", None)
    if names.has("parse_list"):
        denied = names.call("parse_list", denied)
    built = builder.build(enabled_by(config), denied)
    could_be_denied = bool(denied) and not built.selects_browser
    return built.describe(
        could_be_denied and builder.build(enabled_by(without_deny_list), None).selects_browser
    )


def _from_chat(hermes: Hermes, platforms: list[str]) -> Json:
    """A chat has one tool list, so it answers only for the platforms with the toolsets of the first."""
    written = {platform: hermes.tools.chat.toolsets_of(platform) for platform in platforms}
    tools, toolsets = hermes.tools.chat.tools(platforms[0]), _as_written(written[platforms[0]])
    is_listed = any(name in ("browser", "all") or name.startswith("hermes-") for name in toolsets)
    is_denied = is_listed and "browser" in (hermes.settings.get("agent", "disabled_toolsets") or ())
    answer = ToolList(toolsets, tools, bool(OPENERS & {*tools}) or (is_listed and not is_denied))
    alike = (platform for platform in platforms if written[platform] == written[platforms[0]])
    return dict.fromkeys(alike, answer.describe(is_denied))


def _as_written(toolsets: Any) -> list[str]:
    """A platform without a list has the usual tools."""
    return sorted(map(str, toolsets)) if isinstance(toolsets, list) else ["hermes-cli"]


def _known_platforms(named: str) -> list[str]:
    """Plugins bring platforms too. Listing those loads them all, so it is done only where it may matter."""
    known = {*(names.find("platforms") or ())}
    if known and named not in known:
        known |= {platform.value for platform in names.find("gateway_platforms") or ()}
        known |= {*(names.call("all_platforms") or ())}
    return sorted(known)


def _denying_browser(config: Json) -> list[str]:
    denied = (config.get("agent") or {}).get("disabled_toolsets")
    entries = map(str, denied) if isinstance(denied, list) else ()
    return [
        name
        for name in entries
        if name == "browser" or OPENERS & {*(names.call("resolve_toolset", name) or ())}
    ]


def _other_toolsets() -> list[str]:
    configurable = [entry[0] for entry in names.find("configurable_toolsets") or ()]
    others = (names.call("toolset_names"), names.find("legacy_toolsets"), names.call("plugin_toolsets"))
    return sorted({*configurable, *(name for group in others for name in group or ())})
