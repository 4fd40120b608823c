"""Uses Hermes's browser tools as a model would, on a browser that is nobody else's."""

from __future__ import annotations

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from . import lookup, route
from .channel import Channel, Json
from .guards import Guards
from .spawns import Environment, Spawns

TASK = "doctor"


class Browsing:
    def __init__(self, channel: Channel, guards: Guards, spawns: Spawns, folder: str) -> None:
        self._channel = channel
        self._guards = guards
        self._folder = folder
        self._plan: Json = {}
        self._on_own_page = True
        spawns.before_helper = self._before_helper

    def prepare(self, source: Path, plan: Json) -> Json:
        """Points the tools at what `plan` names, and at nothing that costs money or is the user's."""
        self._plan = plan
        is_local = not (plan["cdp_url"] or plan["camofox_user"])
        starts_own_browser = lookup.find("_resolve_managed_chromium_cdp") is not None
        if is_local and route.generation(source) == "npx" and route.exec_mode() and not starts_own_browser:
            return {"refusal": "this release's browser_exec attaches to the Chrome on your desktop"}
        self._guards.loopback_open = True
        self._guards.network_open = plan["needs_network"]
        self._mirror_temp_folder()
        lookup.replace(lambda: None, "_get_cloud_provider", "get_cloud_provider")
        lookup.replace(lambda: False, "_use_real_profile", "use_real_profile", "_real_profile_consented")
        lookup.replace(lambda: "", "user_data_dir")
        for name in [name for name in os.environ if re.match("B[HU]_|BROWSER_USE_API_KEY", name)]:
            del os.environ[name]
        os.environ.update(BH_HOME=self._folder, BH_RUNTIME_DIR=self._folder, BU_NAME=f"doctor{os.getpid()}")
        if url := plan["cdp_url"]:
            os.environ["BROWSER_CDP_URL"] = url
            lookup.replace(lambda: url, "_get_cdp_override_raw", "get_cdp_override_raw")
        if user := plan["camofox_user"]:
            os.environ.update(
                CAMOFOX_USER_ID=user, CAMOFOX_SESSION_KEY=user, CAMOFOX_ADOPT_EXISTING_TAB="false"
            )
        if configured := lookup.find("chromium_args"):
            lookup.replace(lambda: self._adjust(configured()), "chromium_args")
        if allowed := lookup.find("_allow_private_urls", "allow_private_urls"):
            lookup.replace(
                lambda: self._on_own_page or allowed(), "_allow_private_urls", "allow_private_urls"
            )
        return {}

    def call(self, tool: str, args: Json, own_page: bool) -> Any:
        """Hermes's guard against private addresses stands aside for the doctor's own page only."""
        self._on_own_page = own_page
        if tool == "browser_dialog":
            lookup.module("tools.browser_dialog_tool")
        reply = lookup.require("tools.registry").registry.dispatch(tool, args, task_id=TASK)
        return json.loads(reply) if isinstance(reply, str) else reply

    def helper(self, command: str, args: list[str]) -> Any:
        """Runs what has no tool of its own, or only one that calls a model."""
        return lookup.find("_run_browser_command")(TASK, command, args)

    def supervisor(self) -> Any:
        registry = lookup.find("SUPERVISOR_REGISTRY", within=("tools.browser_supervisor",))
        supervisor = registry and registry.get(TASK)
        return supervisor.snapshot().to_dict() if supervisor else None

    def _mirror_temp_folder(self) -> None:
        """Moves TMPDIR into the workspace, keeping what can break a launch: its length, or its absence."""
        real = os.environ.get("TMPDIR", "")
        spare = len(os.fsencode(real.rstrip("/"))) - len(self._folder) - 1
        private = os.path.join(self._folder, *re.findall(".{1,200}", "t" * max(spare, 1)))
        os.makedirs(private)
        if not real or os.access(real, os.W_OK | os.X_OK):
            os.environ["TMPDIR"] = private
        tempfile.tempdir = private
        # Some releases, and all of them on macOS, put sockets in /tmp instead.
        if (chosen := lookup.call("_socket_safe_tmpdir")) and chosen != private:
            lookup.replace(lambda: self._folder, "_socket_safe_tmpdir")
            lookup.replace(lambda: self._folder, "socket_safe_tmpdir", within=("hermes_constants",))

    def _before_helper(self, env: Environment) -> None:
        given = env.get("AGENT_BROWSER_ARGS")
        self._channel.send(helper_args=given)
        if self._plan["private_profile"]:
            env["AGENT_BROWSER_PROFILE"] = os.path.join(self._folder, "profile")
        env.pop("AGENT_BROWSER_SESSION_NAME", None)  # it saves cookies in the user's home
        # The variable replaces the arguments in the helper's own config file, so start from those.
        before = [
            word for word in re.split("[,\n]", self._plan["helper_args"] if given is None else given) if word
        ]
        if (after := self._adjust(before)) != before:
            env["AGENT_BROWSER_ARGS"] = ",".join(after)

    def _adjust(self, switches: list[str]) -> list[str]:
        profile = f"--user-data-dir={self._folder}/profile"
        private = [profile if word.strip().startswith("--user-data-dir") else word for word in switches]
        return [*private, *self._plan["extra_switches"]]
