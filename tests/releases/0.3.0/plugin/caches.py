"""The answers that a Hermes process keeps about its browser, and how it forgets them."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import names


def holds_a_no() -> bool:
    """Whether a call would fail on an old answer about the helper or the browser."""
    return _lacks_browser() or _lacks_helper()


def forget_programs() -> None:
    """An answer that works is kept."""
    if _lacks_browser():
        names.assign("memory.finds_chromium", None)
    if _lacks_helper():
        names.assign("memory.helper_is_cached", False)


def forget_npx() -> None:
    """Hermes keeps running the helper through npx, even once it is installed."""
    command = names.find("memory.helper")
    if command and not os.path.isabs(command):
        names.assign("memory.helper_is_cached", False)


def forget_route() -> None:
    """A session must be closed by the provider that opened it, so the route stays while one is open."""
    if names.find("plugin.open_browsers") == {}:
        names.assign("memory.provider_is_cached", False)
        names.assign("plugin.engine_is_cached", False)


def forget_tool_lists() -> bool:
    """Drops the checks, and the lists that were made from them. Says whether the lists were found."""
    _clear("plugin.forget_checks", "memory.checks")
    return _clear("plugin.forget_tool_lists", "memory.tool_lists")


def describe() -> dict[str, Any]:
    """The same facts, in the same form, as the doctor reads from a process's memory."""
    finds_chromium, helper = names.find("memory.finds_chromium"), names.find("memory.helper")
    has_helper, has_provider = names.find("memory.helper_is_cached"), names.find("memory.provider_is_cached")
    return {
        "finds_chromium": finds_chromium if isinstance(finds_chromium, bool) else None,
        "helper": {"command": helper and str(helper)} if has_helper else None,
        "provider": _describe_provider(names.find("memory.provider")) if has_provider else None,
        "kept": _kept_settings(),
    }


def connected_addresses() -> dict[str, str]:
    """By home, what `/browser connect` has set. An address may hold a secret."""
    return {str(home): str(url) for home, url in dict(names.find("memory.connected") or {}).items() if url}


def loaded_plugins() -> list[str]:
    prefix = names.spelling("memory.plugins").replace(":", ".")
    return sorted(
        {name[len(prefix) :].partition(".")[0] for name in list(sys.modules) if name.startswith(prefix)}
    )


def _lacks_browser() -> bool:
    return names.find("memory.finds_chromium") is False


def _lacks_helper() -> bool:
    if not names.find("memory.helper_is_cached"):
        return False
    command = names.find("memory.helper")
    return not command or (os.path.isabs(command) and not os.path.exists(command))


def _clear(function_key: str, table_key: str) -> bool:
    """Hermes's own function takes its lock, so that comes first."""
    clear = names.find(function_key) or getattr(names.find(table_key), "clear", None)
    if clear:
        clear()
    return clear is not None


def _describe_provider(provider: object) -> dict[str, str | None]:
    return {"name": None if provider is None else type(provider).__name__}


def _kept_settings() -> dict[str, dict[str, Any]]:
    homes: dict[str, dict[str, Any]] = {}
    slots = dict(names.find("memory.settings") or {})
    for slot in names.TABLE["kept_settings"]:
        for home, value in dict(slots.get(slot, {})).items():
            if isinstance(value, str | bool):
                homes.setdefault(str(home), {"values": {}})["values"][slot] = value
    for key, provider in dict(names.find("memory.providers") or {}).items():
        homes.setdefault(str(key[0]), {"values": {}})["provider"] = _describe_provider(provider)
    return homes
