"""Everything that is read from Hermes. Secrets share its memory, so only the names of the table are followed.

A module that is not imported has cached nothing. One that is imported but lacks a name, or holds something
else under it, is a release that this code does not know: the field is then None, and never empty.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from .errors import ShapeError, UnsettledError
from .objects import RemoteObject

if TYPE_CHECKING:  # an older Python must get far enough to be refused
    Json = dict[str, Any]

BROWSER_TOOL_PREFIXES = ("browser_", "mcp_")
BROWSER_CHECK_WORD = "browser"
MEMO_KEY_FIELDS = 4  # enabled toolsets, disabled toolsets, registry generation, config.yaml's signature


class Names(NamedTuple):
    """Two parts of the table of Hermes's names, `facts/names.toml`."""

    memory: dict[str, str]
    attributes: dict[str, str]


class Hermes(NamedTuple):
    modules: RemoteObject
    names: Names

    def find(self, key: str) -> RemoteObject | None:
        """What the process holds under a name of the table. None if its module is not imported."""
        module, name = self._place(key)
        return None if module is None else module.attribute(name)

    def find_optional(self, key: str) -> RemoteObject | None:
        """The same for a name that only some releases have."""
        module, name = self._place(key)
        return None if module is None else module.get_attribute(name)

    def need(self, key: str) -> RemoteObject:
        found = self.find(key)
        if found is None:
            raise ShapeError
        return found

    def _place(self, key: str) -> tuple[RemoteObject | None, str]:
        module_name, _, name = self.names.memory[key].partition(":")
        module = self.modules.get(module_name)
        if module is not None and _is_being_imported(module):
            raise UnsettledError("Hermes was still loading its code.")
        return module, name


def read(
    modules: RemoteObject, names: Names, variables: list[str], now: float, plugins: Iterable[str] = ()
) -> Json:
    """`now` is on the monotonic clock, by which Hermes dates its checks."""
    hermes = Hermes(modules, names)
    return {
        "finds_chromium": _if_recognised(lambda: _finds_chromium(hermes)),
        "helper": _if_recognised(lambda: _helper(hermes)),
        "provider": _if_recognised(lambda: _provider(hermes)),
        "kept": _if_recognised(lambda: _kept(hermes)) or {},
        "disabled_plugins": [name for name in plugins if _has_plugin(hermes, name)],
        "failed_checks": _if_recognised(lambda: _failed_checks(hermes, now)),
        "tool_lists": _if_recognised(lambda: _tool_lists(hermes, now)),
        "agents": _if_recognised(lambda: _agents(hermes)),
        # None means unset here, so an environment that is not recognised fails the whole read.
        "variables": _variables(modules, variables),
    }


def _if_recognised(read_field: Callable[[], object]) -> object:
    try:
        return read_field()
    except ShapeError:
        return None


def _is_being_imported(module: RemoteObject) -> bool:
    spec = module.attribute("__spec__")
    initializing = None if spec.is_none() else spec.get_attribute("_initializing")
    return initializing is not None and initializing.as_bool()


# What the browser tool looked up once


def _finds_chromium(hermes: Hermes) -> bool | None:
    installed = hermes.find("finds_chromium")
    return None if installed is None or installed.is_none() else installed.as_bool()


def _helper(hermes: Hermes) -> Json | None:
    if not hermes.need("helper_is_cached").as_bool():
        return None
    return {"command": _optional_str(hermes.need("helper"))}


def _provider(hermes: Hermes) -> Json | None:
    if not hermes.need("provider_is_cached").as_bool():
        return None
    return _describe_provider(hermes.need("provider"))


def _describe_provider(provider: RemoteObject) -> Json:
    return {"name": None if provider.is_none() else provider.class_name()}


def _kept(hermes: Hermes) -> dict[str, Json]:
    """From 0.23 each home has caches of its own. Of its providers, the one that came last is in use."""
    homes: dict[str, Json] = {}

    def of_home(key: RemoteObject) -> Json:
        return homes.setdefault(key.as_str(), {"values": {}})

    for slot, by_home in _entries(hermes.find_optional("settings")):
        for home, value in by_home.items():
            with suppress(ShapeError):  # Only texts and switches are of interest.
                of_home(home)["values"][slot.as_str()] = value.as_str() if value.is_str() else value.as_bool()
    for key, provider in _entries(hermes.find_optional("providers")):
        of_home(key.elements(at_least=1)[0])["provider"] = _describe_provider(provider)
    for home, address in _entries(hermes.find_optional("connected")):
        of_home(home)["connected"] = _optional_str(address)
    return homes


def _has_plugin(hermes: Hermes, name: str) -> bool:
    package = hermes.names.memory["plugins"].removesuffix(":")
    return hermes.modules.get(f"{package}.{name.replace('-', '_')}") is not None


# Availability checks


def _failed_checks(hermes: Hermes, now: float) -> list[str]:
    checks = hermes.find("checks")
    if checks is None:
        return []
    lifetime = hermes.need("check_lifetime").as_float()
    failed = set()
    for key, result in checks.items():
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


def _tool_lists(hermes: Hermes, now: float) -> list[Json]:
    """The lists that are still in use. In some releases a list expires, and stays in the table."""
    memo = hermes.find("tool_lists")
    if memo is None:
        return []
    current = hermes.need("registry").attribute(hermes.names.attributes["generation"]).as_int()
    expiry = _entries(hermes.find_optional("tool_list_expiry"))
    expired = [_memo_key(key) for key, deadline in expiry if deadline.as_float() <= now]
    unexpired = [_memo_key(key) for key, deadline in expiry if deadline.as_float() > now]
    lists = []
    for key, schemas in memo.items():
        generation, description = made_for = _memo_key(key)
        if generation == current and (made_for not in expired or made_for in unexpired):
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


def _agents(hermes: Hermes) -> list[Json]:
    agents = _gateway_agents(hermes) + _session_agents(hermes)
    return [_describe_agent(agent, hermes.names) for agent in agents]


def _gateway_agents(hermes: Hermes) -> list[RemoteObject]:
    # Under `python -m gateway.run`, the module that runs the gateway is called `__main__`.
    in_main = hermes.modules.item("__main__").get_attribute(hermes.names.memory["runner"].partition(":")[2])
    reference = in_main or hermes.find("runner")
    # Until a gateway starts, a function that returns None stands in for the weak reference.
    if reference is None or reference.is_function() or reference.referent().is_none():
        return []
    cache = reference.referent().attribute(hermes.names.attributes["agent_cache"])
    return [entry.elements(at_least=1)[0] for entry in cache.values()]


def _session_agents(hermes: Hermes) -> list[RemoteObject]:
    """Those of serve, the dashboard and the TUI. A session has None until its agent is built."""
    agents = [session.item("agent") for _, session in _entries(hermes.find("sessions"))]
    return [agent for agent in agents if not agent.is_none()]


def _describe_agent(agent: RemoteObject, names: Names) -> Json:
    return {
        "session_id": _optional_str(agent.attribute("session_id")),
        "platform": _optional_str(agent.attribute("platform")),
        "browser_tools": _browser_tools(agent.attribute(names.attributes["agent_tools"]).elements()),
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


def _entries(table: RemoteObject | None) -> list[tuple[RemoteObject, RemoteObject]]:
    return [] if table is None else table.items()


def _browser_tools(names: Iterable[RemoteObject]) -> list[str]:
    texts = (name.as_str() for name in names)
    return sorted(text for text in texts if text.startswith(BROWSER_TOOL_PREFIXES))


def _optional_str(value: RemoteObject) -> str | None:
    return None if value.is_none() else value.as_str()
