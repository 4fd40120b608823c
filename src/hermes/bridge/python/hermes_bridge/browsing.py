"""Uses Hermes's browser tools as a model would, on a browser that is nobody else's."""

from __future__ import annotations

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import hooks, policy, questions
from .boot import set_variables
from .channel import Channel, Json
from .children import Child, Children
from .guards import REFUSED, Guards
from .release import Release, module, optional_module, read_text

TASK = "doctor"
# The helper and the browser take the first that is set.
_TEMP_VARIABLES = ("TMP", "TEMP", "TMPDIR") if os.name == "nt" else ("TMPDIR",)


class Browsing:
    def __init__(
        self, release: Release, channel: Channel, guards: Guards, children: Children, folder: str
    ) -> None:
        self._release = release
        self._channel = channel
        self._guards = guards
        self._children = children
        self._folder = folder
        self._plan: Json = {}
        self._on_own_page = True
        self._has_own_browser = False
        self._tool_ran = False

    def load_tools(self) -> None:
        """Loads the plugins and the browser tools. Hermes's many other tools would only cost time."""
        hooks.DISCOVER_TOOLS.replace(lambda *_, **__: self._import_browser_tools())
        optional_module("model_tools")

    def prepare(self, **plan: Any) -> None:
        """Points the tools at what `plan` names, and at nothing that costs money or is the user's."""
        hooks.require("launch", self._release)
        self._plan = plan
        if not (plan["cdp_url"] or plan["camofox_user"]) and self._attaches_to_desktop_browser():
            raise PermissionError(f"{REFUSED} browser_exec, which attaches to the Chrome on your desktop")
        set_variables(plan["variables"])
        self._move_temp_folder()
        self._use_private_browser()
        self._exempt_own_page()
        self._watch_dispatch()
        policy.register_shell_hooks()
        self._children.before_start = self._before_start
        self._guards.loopback_open = True
        self._guards.network_open = plan["needs_network"]

    def call(self, tool: str, args: Json, own_url: str | None) -> Any:
        """Calls a tool through the hooks. `own_url` is the doctor's page, if the browser is on it."""
        self._on_own_page = own_url is not None
        if tool == "browser_dialog":
            optional_module("tools.browser_dialog_tool")
        self._tool_ran = False
        reply = _parse(hooks.CALL_TOOL.call(tool, dict(args), TASK))
        if REFUSED in f"{reply.get('error')} {reply.get('stderr')}":
            return {**reply, "obstacle": "guard"}
        if self._tool_ran or not reply.get("error"):
            return reply
        scope = policy.scope_of_refusal(tool, args, own_url) if own_url else "listed_sites"
        if own_url and scope != "everything":
            reply = _parse(module("tools.registry").registry.dispatch(tool, args, task_id=TASK))
            return {**reply, "policy_lists_sites": scope == "listed_sites"}
        return {**reply, "obstacle": "policy"}

    def helper(self, command: str, args: list[str]) -> Any:
        """Runs a command of agent-browser's that has no tool, or only one that calls a model."""
        hooks.require("helper command", self._release)
        return hooks.RUN_HELPER.call(TASK, command, args)

    def supervisor(self) -> Any:
        registry = getattr(optional_module("tools.browser_supervisor"), "SUPERVISOR_REGISTRY", None)
        supervisor = registry and registry.get(TASK)
        return supervisor.snapshot().to_dict() if supervisor else None

    def _import_browser_tools(self) -> list[str]:
        paths = sorted(self._release.source.glob("tools/browser*.py"))
        names = [f"tools.{path.stem}" for path in paths if "registry.register(" in read_text(path)]
        for name in names:
            # Hermes too goes on without a tool that does not load.
            with suppress(Exception):
                module(name)
        return names

    def _attaches_to_desktop_browser(self) -> bool:
        """Early `browser_exec` had no browser of its own."""
        has_own = self._release.has("tools/browser_launcher.py") or hooks.EXEC_STARTS_BROWSER.find()
        return questions.exec_mode(self._release) and not has_own

    def _move_temp_folder(self) -> None:
        """Moves TMPDIR into the workspace, and keeps what can break a launch: its length, or no access."""
        real = next(filter(None, map(os.environ.get, _TEMP_VARIABLES)), "")
        spare = len(os.fsencode(real.rstrip("/"))) - len(self._folder) - 1
        private = os.path.join(self._folder, *re.findall(".{1,200}", "t" * max(spare, 1)))
        os.makedirs(private)
        if not real or _can_write_or_create(real):
            os.environ.update(dict.fromkeys(_TEMP_VARIABLES, private))
        tempfile.tempdir = private
        # Some releases, and all of them on macOS, put sockets in /tmp instead.
        if hooks.SOCKET_FOLDER.call() != private:
            hooks.SOCKET_FOLDER.fix_answer(self._folder)

    def _use_private_browser(self) -> None:
        hooks.PROVIDER.fix_answer(None)
        hooks.PROFILE_FOLDER.fix_answer("")
        hooks.BROWSER_SWITCHES.fix_answer(self._plan["browser_switches"])
        hooks.CDP_URL.fix_answer(self._plan["cdp_url"] or "")
        for name in [name for name in os.environ if re.match("B[HU]_|BROWSER_USE_API_KEY", name)]:
            del os.environ[name]
        os.environ.update(BH_HOME=self._folder, BH_RUNTIME_DIR=self._folder, BU_NAME=f"doctor{os.getpid()}")
        set_variables({"BROWSER_CDP_URL": self._plan["cdp_url"]})
        if self._plan["cdp_url"]:
            hooks.REAL_PROFILE.fix_answer(False)
        if user := self._plan["camofox_user"]:
            identity = {"CAMOFOX_USER_ID": user, "CAMOFOX_SESSION_KEY": user}
            set_variables({**identity, "CAMOFOX_ADOPT_EXISTING_TAB": "false"})
            questions.secret_scope().update(identity, CAMOFOX_ADOPT_EXISTING_TAB="false")

    def _exempt_own_page(self) -> None:
        """Hermes's address rules judge the doctor's page as they would an ordinary site."""
        if allows_private := hooks.ALLOW_PRIVATE_URLS.find():
            hooks.ALLOW_PRIVATE_URLS.replace(lambda: self._on_own_page or allows_private())
        if check := hooks.WEBSITE_POLICY.find():
            hooks.WEBSITE_POLICY.replace(
                lambda url, *rest: check(
                    "https://hermes-browser.invalid/" if self._on_own_page else url, *rest
                )
            )

    def _watch_dispatch(self) -> None:
        registry = module("tools.registry").registry
        dispatch = registry.dispatch

        def noted(*args: Any, **options: Any) -> Any:
            self._tool_ran = True
            return dispatch(*args, **options)

        registry.dispatch = noted

    def _before_start(self, child: Child) -> None:
        attaches = "--cdp" in child.argv or "BU_CDP_WS" in child.env or "BU_CDP_URL" in child.env
        if attaches and not (self._plan["cdp_url"] or self._has_own_browser):
            raise PermissionError(f"{REFUSED} to attach to a browser that it did not start")
        if child.is_browser:
            child.argv[1:1] = self._plan["extra_switches"]
        elif child.is_helper:
            self._adjust_helper(child.env)
        self._has_own_browser |= child.is_browser or child.is_helper

    def _adjust_helper(self, env: dict[str, str]) -> None:
        if not env.get("AGENT_BROWSER_SOCKET_DIR", "").startswith(self._folder):
            env["AGENT_BROWSER_SOCKET_DIR"] = self._folder
        given = env.get("AGENT_BROWSER_ARGS")
        self._channel.send(helper_args=given)
        if extra := self._plan["extra_switches"]:
            # The variable replaces the arguments in the helper's own config file, so start from those.
            configured = self._plan["helper_file_args"] if given is None else given
            env["AGENT_BROWSER_ARGS"] = ",".join(filter(None, [configured, *extra]))


def _can_write_or_create(folder: str) -> bool:
    """The helper creates a missing TMPDIR, where it may."""
    path = Path(folder).absolute()
    nearest = next((candidate for candidate in (path, *path.parents) if os.path.lexists(candidate)), path)
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)


def _parse(reply: Any) -> Any:
    return json.loads(reply) if isinstance(reply, str) else reply
