"""Everything that is read from Hermes. Secrets share its memory, so only the names here are followed.

A module that is not imported has cached nothing. One that is imported but lacks a name, or holds something
else under it, is a release that this code does not know: the field is then None, and never empty.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from .errors import ShapeError, UnsettledError
from .objects import RemoteObject

if TYPE_CHECKING:  # an older Python must get far enough to be refused
    Json = dict[str, Any]

BROWSER_TOOL_PREFIXES = ("browser_", "mcp_")
BROWSER_CHECK_WORD = "browser"
MEMO_KEY_FIELDS = 4  # enabled toolsets, disabled toolsets, registry generation, config.yaml's signature


def read(modules: RemoteObject, variables: list[str], now: float) -> Json:
    """`now` is on the monotonic clock, by which Hermes dates its checks."""
    return {
        "finds_chromium": _if_recognised(lambda: _finds_chromium(modules)),
        "helper": _if_recognised(lambda: _helper(modules)),
        "provider": _if_recognised(lambda: _provider(modules)),
        "failed_checks": _if_recognised(lambda: _failed_checks(modules, now)),
        "tool_lists": _if_recognised(lambda: _tool_lists(modules)),
        "agents": _if_recognised(lambda: _agents(modules)),
        # None means unset here, so an environment that is not recognised fails the whole read.
        "variables": _variables(modules, variables),
    }


def _if_recognised(read_field: Callable[[], object]) -> object:
    try:
        return read_field()
    except ShapeError:
        return None


def _module(modules: RemoteObject, name: str) -> RemoteObject | None:
    module = modules.get(name)
    if module is not None and _is_being_imported(module):
        raise UnsettledError("Hermes was still loading its code.")
    return module


def _is_being_imported(module: RemoteObject) -> bool:
    spec = module.attribute("__spec__")
    initializing = None if spec.is_none() else spec.get_attribute("_initializing")
    return initializing is not None and initializing.as_bool()


# What the browser tool looked up once


def _finds_chromium(modules: RemoteObject) -> bool | None:
    module = _module(modules, "tools.browser_tool")
    if module is None:
        return None
    installed = module.attribute("_cached_chromium_installed")
    return None if installed.is_none() else installed.as_bool()


def _helper(modules: RemoteObject) -> Json | None:
    module = _module(modules, "tools.browser_tool")
    if module is None or not module.attribute("_agent_browser_resolved").as_bool():
        return None
    return {"command": _optional_str(module.attribute("_cached_agent_browser"))}


def _provider(modules: RemoteObject) -> Json | None:
    module = _module(modules, "tools.browser_tool")
    if module is None or not module.attribute("_cloud_provider_resolved").as_bool():
        return None
    provider = module.attribute("_cached_cloud_provider")
    return {"name": None if provider.is_none() else provider.class_name()}


# Availability checks


def _failed_checks(modules: RemoteObject, now: float) -> list[str]:
    module = _module(modules, "tools.registry")
    if module is None:
        return []
    lifetime = module.attribute("_CHECK_FN_TTL_SECONDS").as_float()
    failed = set()
    for key, result in module.attribute("_check_fn_cache").items():
        checked_at, passed, *_ = result.elements(at_least=2)
        name = _check_name(key)
        is_in_force = not passed.as_bool() and now - checked_at.as_float() < lifetime
        if BROWSER_CHECK_WORD in name and is_in_force and not _is_for_other_profile(key):
            failed.add(name)
    return sorted(failed)


def _is_for_other_profile(key: RemoteObject) -> bool:
    return key.is_tuple() and not key.elements(at_least=2)[1].is_none()


def _check_name(key: RemoteObject) -> str:
    """The key is the check, or from 0.21 the check and a profile. A plugin's check may have no name."""
    check = key.elements(at_least=1)[0] if key.is_tuple() else key
    if not check.is_callable():
        raise ShapeError
    return check.function_name() if check.is_function() else ""


# The memo of tool lists


def _tool_lists(modules: RemoteObject) -> list[Json]:
    module = _module(modules, "model_tools")
    if module is None:
        return []
    current = modules.item("tools.registry").attribute("registry").attribute("_generation").as_int()
    lists = []
    for key, schemas in module.attribute("_tool_defs_cache").items():
        generation, description = _memo_key(key)
        if generation == current:
            names = (schema.item("function").item("name") for schema in schemas.elements())
            lists.append({**description, "browser_tools": _browser_tools(names)})
    return lists


def _memo_key(key: RemoteObject) -> tuple[int, Json]:
    """The generation that an entry was made in, and what it was made for. From 0.21 the home comes first."""
    has_home = key.elements(at_least=1)[0].is_str()
    fields = key.elements(at_least=has_home + MEMO_KEY_FIELDS)
    home = fields.pop(0).as_str() if has_home else None
    enabled, disabled, generation, signature = fields[:MEMO_KEY_FIELDS]
    mtime_ns, size = _config_signature(signature)
    return generation.as_int(), {
        "home": home,
        "enabled": _toolsets(enabled),
        "disabled": _toolsets(disabled) or [],
        "config_mtime_ns": mtime_ns,
        "config_size": size,
    }


def _toolsets(names: RemoteObject) -> list[str] | None:
    return None if names.is_none() else sorted(name.as_str() for name in names.elements())


def _config_signature(signature: RemoteObject) -> tuple[int | None, int | None]:
    if signature.is_none():
        return None, None
    mtime_ns, size, *_ = signature.elements(at_least=2)
    return mtime_ns.as_int(), size.as_int()


# Agents. The keys of both tables identify chats, and are not read.


def _agents(modules: RemoteObject) -> list[Json]:
    return [_describe_agent(agent) for agent in _gateway_agents(modules) + _session_agents(modules)]


def _gateway_agents(modules: RemoteObject) -> list[RemoteObject]:
    reference = _runner_reference(modules)
    # Until a gateway starts, a function that returns None stands in for the weak reference.
    if reference is None or reference.is_function() or reference.referent().is_none():
        return []
    cache = reference.referent().attribute("_agent_cache")
    return [entry.elements(at_least=1)[0] for entry in cache.values()]


def _runner_reference(modules: RemoteObject) -> RemoteObject | None:
    """Under `python -m gateway.run`, the module that runs the gateway is called `__main__`."""
    if reference := modules.item("__main__").get_attribute("_gateway_runner_ref"):
        return reference
    module = _module(modules, "gateway.run")
    return None if module is None else module.attribute("_gateway_runner_ref")


def _session_agents(modules: RemoteObject) -> list[RemoteObject]:
    """Those of serve, the dashboard and the TUI. A session has None until its agent is built."""
    module = _module(modules, "tui_gateway.server")
    if module is None:
        return []
    agents = [session.item("agent") for session in module.attribute("_sessions").values()]
    return [agent for agent in agents if not agent.is_none()]


def _describe_agent(agent: RemoteObject) -> Json:
    return {
        "session_id": _optional_str(agent.attribute("session_id")),
        "platform": _optional_str(agent.attribute("platform")),
        "browser_tools": _browser_tools(agent.attribute("valid_tool_names").elements()),
    }


# The environment


def _variables(modules: RemoteObject, names: list[str]) -> dict[str, str | None]:
    environment = modules.item("os").attribute("environ").attribute("_data")
    return {name: _variable(environment, name) for name in names}


def _variable(environment: RemoteObject, name: str) -> str | None:
    if os.name == "nt":
        text = environment.get(name.upper())
        return None if text is None else text.as_str()
    value = environment.get(os.fsencode(name))
    return None if value is None else value.as_bytes().decode(errors="replace")


# Shared


def _browser_tools(names: Iterable[RemoteObject]) -> list[str]:
    texts = (name.as_str() for name in names)
    return sorted(text for text in texts if text.startswith(BROWSER_TOOL_PREFIXES))


def _optional_str(value: RemoteObject) -> str | None:
    return None if value.is_none() else value.as_str()
