"""The answers that a Hermes process keeps about its browser, and how it forgets them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from . import helper, names, shared, variables
from .agents import is_browser_tool


def holds_a_no() -> bool:
    """Whether a call would fail on an old answer about the helper or the browser."""
    return _lacks_browser() or _lacks_helper()


def forget_programs() -> None:
    """An answer that works is kept."""
    if _lacks_browser():
        _reset("memory.finds_chromium", None)
    if _lacks_helper() and (helper.is_installed() or helper.can_be_run_by_npx()):
        _reset("memory.helper_is_cached", False)


def forget_npx() -> None:
    """Hermes keeps running the helper through npx, even once it is installed."""
    command = names.find("memory.helper")
    if command and not os.path.isabs(command) and helper.is_installed():
        _reset("memory.helper_is_cached", False)


def forget_route() -> None:
    """A session must be closed by the provider that opened it, so the route stays while one is open."""
    if names.find("plugin.open_browsers") == {}:
        _reset("memory.provider_is_cached", False)
        _reset("plugin.engine_is_cached", False)


def forget_settings() -> bool:
    """Hermes 0.23 keeps its `browser.*` settings and its provider, and has a function that drops them.

    Says whether it did. The same rule about open sessions holds as for the route.
    """
    reset, home = names.find("plugin.reset_settings"), names.call("plugin.home_key")
    if not (reset and home and names.find("plugin.open_browsers") == {}):
        return False
    reset(home)
    return True


def forget_failed_checks(tools: Iterable[str]) -> None:
    """Drops each "no" from the checks of the browser tools among `tools`. All other answers stay."""
    entries = map(names.need("code.registry").get_entry, filter(is_browser_tool, tools))
    checks = [entry.check_fn for entry in entries if entry]
    answers = names.find("memory.checks") or {}
    with names.find("plugin.checks_lock") or nullcontext():
        for key, answer in list(answers.items()):
            check = key[0] if isinstance(key, tuple) else key
            # An answer is a time, and whether the check passed.
            if check in checks and not answer[1]:
                answers.pop(key, None)
    shared.note_changed_cache()


def describe() -> dict[str, Any]:
    """The same facts, in the same form, as the doctor reads from a process's memory."""
    finds_chromium, command = names.find("memory.finds_chromium"), names.find("memory.helper")
    has_helper, has_provider = names.find("memory.helper_is_cached"), names.find("memory.provider_is_cached")
    return {
        "finds_chromium": finds_chromium if isinstance(finds_chromium, bool) else None,
        "helper": {"command": command and str(command)} if has_helper else None,
        "provider": _describe_provider(names.find("memory.provider")) if has_provider else None,
        "kept": _kept_settings(),
    }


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


def _reset(key: str, value: object) -> None:
    names.assign(key, value)
    shared.note_changed_cache()


def _describe_provider(provider: object) -> dict[str, str | None]:
    return {"name": None if provider is None else type(provider).__name__}


def _kept_settings() -> dict[str, dict[str, Any]]:
    homes: dict[str, dict[str, Any]] = {}
    slots = dict(names.find("memory.settings") or {})
    for slot in names.TABLE["kept_settings"]:
        for home, value in dict(slots.get(slot, {})).items():
            if isinstance(value, bool) or (isinstance(value, str) and variables.is_harmless(value)):
                homes.setdefault(str(home), {"values": {}})["values"][slot] = value
    for key, provider in dict(names.find("memory.providers") or {}).items():
        homes.setdefault(str(key[0]), {"values": {}})["provider"] = _describe_provider(provider)
    # What `/browser connect` has set.
    for home, address in dict(names.find("memory.connected") or {}).items():
        if address and variables.is_harmless(str(address)):
            homes.setdefault(str(home), {"values": {}})["connected"] = str(address)
    return homes
