"""Begins turns of real agents in a Hermes that has the plugin, and whose browser arrives late."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import Any

HOME = Path.home()
POLICY = Path(os.environ["HERMES_MANAGED_DIR"], "config.yaml")

importlib.import_module("hermes_cli.tools_config")
plugins = importlib.import_module("hermes_cli.plugins")
run_agent = importlib.import_module("run_agent")
registry = importlib.import_module("tools.registry")


def new_agent(**options: object) -> Any:
    model = {"base_url": "http://127.0.0.1:9/v1", "api_key": "unused", "model": "m"}
    return run_agent.AIAgent(enabled_toolsets=["browser", "file"], quiet_mode=True, **model, **options)


def browses(agent: Any) -> bool:
    """Whether the agent has the browser once its turn has begun."""
    plugins.invoke_hook("pre_llm_call", session_id=agent.session_id)
    return "browser_navigate" in agent.valid_tool_names


def other_checks() -> dict[object, object]:
    return {
        check: answer for check, answer in registry._check_fn_cache.items() if "browser" not in repr(check)
    }


def main() -> None:
    chat, other_chat = new_agent(platform="cli"), new_agent(platform="irc")
    registry._CHECK_FN_TTL_SECONDS = 0
    checks = other_checks()
    assert checks and not browses(chat)
    (HOME / "later/google-chrome").rename(HOME / "bin/google-chrome")

    for policy in (
        "agent: {disabled_toolsets: [browser]}",
        "platform_toolsets: {cli: [file]}",
        "agent: {disabled_toolsets: [browser]",
    ):
        POLICY.write_text(policy)
        assert not browses(chat), policy

    POLICY.write_text("platform_toolsets: {cli: [file], irc: [browser]}")
    assert browses(other_chat) and other_checks() == checks
    child = new_agent(platform="subagent", parent_session_id=chat.session_id)
    assert "browser_navigate" in child.valid_tool_names and not browses(child)

    POLICY.unlink()
    assert browses(chat) and browses(child)


main()
