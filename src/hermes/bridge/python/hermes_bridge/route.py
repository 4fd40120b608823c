"""Which browser a fresh Hermes would use: by its own answers, or by watching it choose."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import names
from .channel import Json, Unanswered
from .commands import Purpose
from .hermes import Hermes
from .tools import OPENERS, TASK


def exec_mode(hermes: Hermes, platform: str) -> bool:
    """Whether `browser_exec` takes the place of `browser_navigate`."""
    if hermes.release.is_known:
        return bool(names.call("exec_mode") if names.has("exec_mode") else names.has("exec_command"))
    if not hermes.tools.has_registry:
        return "browser_exec" in hermes.tools.chat.tools(platform)
    if len(registered := hermes.tools.registered() & OPENERS) < len(OPENERS):
        return "browser_exec" in registered
    return bool(names.need("registry").get_definitions({"browser_exec"}))


def describe(is_exec: bool) -> Json:
    harness_url = os.environ.get("BU_CDP_WS") or os.environ.get("BU_CDP_URL")
    return {
        "cdp_url": (is_exec and harness_url) or names.call("cdp_url") or None,
        "camofox": bool(names.call("camofox")),
        "provider": _provider(),
        "engine": names.call("engine"),
        "real_profile": bool(names.call("real_profile")),
        "uses_local_for_private": bool(names.call("auto_local")),
    }


def placement(hermes: Hermes) -> Json | None:
    """The terminal's sandbox, if the browser belongs in there. Asking starts nothing."""
    backend = hermes.settings.get("terminal", "backend") or os.environ.get("TERMINAL_ENV")
    found = names.call("placement") if backend not in (None, "", "local") else None
    if found is None or found.where == "gateway":
        return None
    return {"backend": found.backend, "refusal": found.reason if found.where == "refused" else None}


def watch(hermes: Hermes, is_exec: bool) -> Json:
    """Calls the tool while the guards refuse every connection and every child, and says what it wanted."""
    calls: list[tuple[str, Json]] = [("browser_navigate", {"url": "about:blank"}), ("browser_snapshot", {})]
    if is_exec:
        calls = [("browser_exec", {"code": "pass"})]
    addresses, children = hermes.guards.network.wanted, hermes.children.wanted
    addresses.clear()
    children.clear()
    for tool, args in calls:
        with suppress(Exception):
            hermes.tools.dispatch(tool, args)
        if addresses or children:
            break
    return {"addresses": addresses, "starts_browser": bool(children & {Purpose.HELPER, Purpose.BROWSER})}


class ProviderSession:
    """A session of a provider that the doctor does not know, opened by the provider's own code."""

    def __init__(self, hermes: Hermes) -> None:
        self._guards = hermes.guards
        self._close: Callable[[], Any] = lambda: False

    def open(self) -> str:
        """Returns the address of the session's browser."""
        provider = names.need("provider")()
        session = self._with_network(lambda: provider.create_session(TASK))
        self._close = lambda: provider.close_session(session["bb_session_id"])
        return str(session.get("cdp_url") or "")

    def close(self) -> bool:
        return bool(self._with_network(self._close))

    def _with_network(self, step: Callable[[], Any]) -> Any:
        network = self._guards.network
        was_open, network.is_open = network.is_open, True
        self._guards.forget_refusals()
        try:
            return step()
        except Exception as error:
            if refused := self._guards.refused + self._guards.refused_writes:
                raise Unanswered(f"the provider failed after the doctor refused {refused[0]}") from error
            raise
        finally:
            network.is_open = was_open


def providers(hermes: Hermes) -> list[str]:
    """Listing them loads every plugin, so they are listed only when one is named."""
    if hermes.settings.get("browser", "cloud_provider") in (None, "", "local"):
        return []
    if names.has("list_providers"):
        names.need("discover_plugins")()
        return [provider.name for provider in names.call("list_providers")]
    return list(names.need("provider_table"))


def _provider() -> Json | None:
    provider = names.call("provider")
    if provider is None:
        return None
    name = getattr(provider, "name", None) or provider.provider_name().lower().replace(" ", "-")
    available = (getattr(provider, "is_available", None) or provider.is_configured)()
    read_access = getattr(provider, names.TABLE["attributes"]["provider_access"], None)
    access = (read_access and names.call_with(read_access, refresh_token=False)) or {}
    return {
        "name": name,
        "available": bool(available),
        "base_url": access.get("base_url"),
        "managed_token": access.get("api_key") if access.get("managed_mode") else None,
    }
