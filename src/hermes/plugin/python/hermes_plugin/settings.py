"""Asks Hermes which toolsets a new conversation would get now. No rule about toolsets is repeated here."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from . import names
from .agents import Agent, Toolsets

NO_TOOLSETS = Toolsets([], [])
# The TUI and the desktop app share one backend, which has a resolver of its own.
BACKEND_PLATFORMS = ("tui", "desktop")
TERMINAL_PLATFORMS = ("", "local")


def toolsets_now(agent: Agent, home: Path) -> Toolsets:
    """Those of a new conversation of the same kind as the agent's, with the administrator's layer."""
    if not are_usable(home):
        return NO_TOOLSETS
    config = names.need("code.load_config")()
    return Toolsets(_enabled(agent, config), _disabled(config))


def are_usable(home: Path) -> bool:
    folders = [names.call("plugin.home") or home, names.call("plugin.managed_folder")]
    return all(_is_usable(Path(folder, "config.yaml")) for folder in folders if folder)


def _is_usable(path: Path) -> bool:
    """Hermes passes over a file that it cannot parse, and with it whatever that file forbids."""
    if not os.path.lexists(path):
        return True
    parse = names.need("code.parse_yaml")
    try:
        return isinstance(parse(path.read_text(encoding="utf-8")), dict | None)
    except Exception:
        return False


def _enabled(agent: Agent, config: dict[str, Any]) -> list[str]:
    """Where one of Hermes's resolvers fails, it answers None. The platform's own toolsets then decide."""
    platform, enabled = agent.platform, None
    if platform in BACKEND_PLATFORMS or _is_in_backend(agent):
        platform, enabled = "cli", names.call("plugin.backend_toolsets")
    elif platform in TERMINAL_PLATFORMS:
        platform = "cli"
    elif platform == "cron":
        # Each run of a job has a new agent, whose toolsets have just been taken from that job.
        enabled = names.call("code.job_toolsets", {"enabled_toolsets": agent.toolsets.enabled}, config)
    if enabled is None:
        enabled = names.need("code.platform_toolsets")(config, platform)
    return sorted(enabled)


def _is_in_backend(agent: Agent) -> bool:
    """A client of the backend may give its chats the name of any platform."""
    sessions = list((names.find("memory.sessions") or {}).values())
    return any(session.get("agent") is agent.original for session in sessions)


def _disabled(config: dict[str, Any]) -> list[str]:
    disabled = (config.get("agent") or {}).get("disabled_toolsets") or []
    if parse := names.find("code.parse_list"):
        disabled = parse(disabled)
    return [disabled] if isinstance(disabled, str) else [str(name) for name in disabled]
