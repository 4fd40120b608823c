"""What the plugin costs a real Hermes whose browser works. It prints three times in seconds, as JSON."""

from __future__ import annotations

import importlib
import json
import statistics
import time
from typing import Any

TURNS = 300

importlib.import_module("hermes_cli.env_loader").load_hermes_dotenv()
plugins = importlib.import_module("hermes_cli.plugins")


def start() -> float:
    """The part of Hermes's start in which it reads the plugin's manifest, imports it and registers it."""
    spent = []

    def timed(step: Any) -> Any:
        def run(manager: Any, subject: Any, *args: Any, **options: Any) -> Any:
            started = time.perf_counter()
            result = step(manager, subject, *args, **options)
            if "hermes-browser" in str(getattr(subject, "path", subject)):
                spent.append(time.perf_counter() - started)
            return result

        return run

    for name in ("_parse_manifest", "_load_plugin"):
        setattr(plugins.PluginManager, name, timed(getattr(plugins.PluginManager, name)))
    plugins.discover_plugins()
    if len(spent) != 2:
        raise SystemExit("Hermes did not load the plugin")
    return sum(spent)


def turn(agent: Any) -> float:
    """The hooks of a turn with one call of another tool, as Hermes invokes them."""
    started = time.perf_counter()
    plugins.invoke_hook("pre_llm_call", session_id=agent.session_id)
    plugins.invoke_hook("post_tool_call", session_id=agent.session_id, tool_name="read_file", result="{}")
    return time.perf_counter() - started


def first_turn(agent: Any, number: int) -> float:
    """A new conversation makes the plugin write its record."""
    agent.session_id = f"conversation-{number}"
    return turn(agent)


def main() -> None:
    loading = start()
    agent = importlib.import_module("run_agent").AIAgent(
        base_url="http://127.0.0.1:9/v1", api_key="unused", model="m", quiet_mode=True, platform="cli"
    )
    if "browser_navigate" not in agent.valid_tool_names:
        raise SystemExit("Hermes offers no browser")
    first = statistics.median(first_turn(agent, number) for number in range(TURNS))
    later = statistics.median(turn(agent) for _ in range(TURNS))
    print(json.dumps([loading, later, first]))


if __name__ == "__main__":
    main()
