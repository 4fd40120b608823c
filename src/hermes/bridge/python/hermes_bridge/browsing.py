"""Uses Hermes's browser tools as a model would, on a browser that is nobody else's."""

from __future__ import annotations

import os
from types import SimpleNamespace
from typing import Any

from . import moved, names, policy, profiles
from .boot import secret_scope
from .channel import Json
from .commands import Child, Purpose, host_and_port
from .guards import REFUSED
from .hermes import Hermes
from .launch_rules import LaunchRules
from .settings import set_variables
from .tools import TASK


class Browsing:
    def __init__(self, hermes: Hermes, setup: Json) -> None:
        self._hermes = hermes
        self._folder: str = setup["folder"]
        self._mirror = moved.HomeMirror(setup["private_root"], setup["real_root"])
        self._harness = moved.HarnessFolders(self._folder)
        self._plan: Json = {}
        self._on_own_page = True
        self._tool_ran = False
        self._emptied: set[str] = set()

    def prepare(self, **plan: Any) -> None:
        """Points the tools at what `plan` names, and at nothing that costs money or is the user's."""
        self._plan = plan
        settings, guards = self._hermes.settings, self._hermes.guards
        set_variables(plan["variables"])
        settings.point_at(plan, secret_scope())
        if plan["opens_users_page"]:
            self._exempt_own_page()
        else:
            settings.allow_loopback()
        settings.save()
        self._move_folders()
        if self._hermes.tools.has_registry:
            self._watch_dispatch()
            policy.register_shell_hooks()
            guards.before_write = self._mirror.check
        self._hermes.children.approved = policy.shell_commands(settings)
        self._hermes.children.launch_rules = LaunchRules(
            guards.is_private, plan["bots_profile"], plan["helper_home"], plan["may_auto_connect"]
        )
        self._hermes.children.adjust_for_browsing = self._adjust
        guards.network.is_open = plan["needs_network"]
        guards.network.resolves_names = plan["opens_users_page"]
        guards.network.given_browser = [
            host_and_port(url) for url in (plan["cdp_url"], plan["socket_url"]) if url
        ]

    def call(self, tool: str, args: Json, own_url: str | None) -> Json:
        """Calls a tool through the hooks. `own_url` is the doctor's page, if the browser is on it."""
        self._on_own_page = own_url is not None
        guards = self._hermes.guards
        guards.forget_refusals()
        reply, scope = self._call(tool, args, own_url)
        obstacle, browser_log = None, None
        if scope == "everything":
            obstacle = "policy"
            # A hook that keeps a log may refuse each call that it cannot write down.
            guards.refused += guards.refused_writes[-1:]
        if REFUSED in f"{reply.get('error')} {reply.get('stderr')}":
            obstacle = "guard"
        if reply.get("error") and (log := self._hermes.children.browser_log):
            log.seek(0)
            browser_log = log.read(100_000).decode(errors="replace")
        return {
            "reply": reply,
            "obstacle": obstacle,
            "browser_log": browser_log,
            "policy_lists_sites": scope == "listed_sites",
            "refused": list(dict.fromkeys(guards.refused)),
            "unwritable": self._mirror.unwritable,
        }

    def helper(self, command: str, args: list[str]) -> Any:
        """Runs a command of agent-browser's that has no tool, or only one that calls a model."""
        names.require("run_helper", "call_tool")
        return names.call("run_helper", TASK, command, args)

    def end_turn(self) -> None:
        """Hermes's own clean-up after a message, which decides whether the browser is closed."""
        names.require("call_tool")
        if names.has("end_turn"):
            names.call("end_turn", SimpleNamespace(verbose_logging=False), TASK)
        else:
            names.need("close_browser")(TASK)

    def supervisor(self) -> Any:
        supervisor = names.need("supervisors").get(TASK)
        return supervisor.snapshot().to_dict() if supervisor else None

    def _call(self, tool: str, args: Json, own_url: str | None) -> tuple[Any, policy.Scope | None]:
        """The tool's reply, and how far the refusal reaches if a hook has refused the call."""
        tools = self._hermes.tools
        if tool == "browser_dialog":
            names.find("dialog_tool")
        self._tool_ran = False
        reply = tools.call(tool, args)
        if self._tool_ran or not reply.get("error") or not tools.has_registry:
            return reply, None
        scope = policy.scope_of_refusal(tool, args, own_url) if own_url else "everything"
        return (reply if scope == "everything" else tools.dispatch(tool, args)), scope

    def _move_folders(self) -> None:
        moved.move_temp_folder(self._folder)
        self._harness.move()
        # Hermes's records of the browsers that all its processes share.
        os.environ["HERMES_GATEWAY_LOCK_DIR"] = os.path.join(self._folder, "locks")

    def _exempt_own_page(self) -> None:
        """The address rules must stay in force for the user's page, and so are lifted only for ours."""
        if allows_private := names.find("allow_private_urls"):
            names.replace("allow_private_urls", lambda: self._on_own_page or allows_private())
        if check := names.find("website_policy"):
            stand_in = "https://hermes-browser.invalid/"
            names.replace(
                "website_policy", lambda url, *rest: check(stand_in if self._on_own_page else url, *rest)
            )

    def _watch_dispatch(self) -> None:
        registry = names.need("registry")
        dispatch = registry.dispatch

        def noted(*args: Any, **options: Any) -> Any:
            self._tool_ran = True
            return dispatch(*args, **options)

        registry.dispatch = noted

    def _adjust(self, child: Child) -> None:
        self._mirror.restore_home(child.env)
        moved.keep_faults_of_browser_folders(child.env, self._folder)
        if child.purpose == Purpose.HARNESS:
            self._harness.keep_faults(child.env)
        if self._plan["opens_users_page"] and (profile := child.profile):
            self._choose_logins(child, profile)
        for name, view in self._plan["folder_views"].items():
            if child.env.get(name) == view["instead_of"]:
                child.env[name] = view["path"]
        if child.purpose == Purpose.HELPER:
            self._adjust_helper(child.env)
        elif child.purpose == Purpose.BROWSER and child.option("--user-data-dir"):
            child.argv[1:1] = self._plan["extra_switches"]

    def _choose_logins(self, child: Child, profile: str) -> None:
        """A browser that visits a real site has the bot's own profile, or an empty one."""
        bots_profile = self._plan["bots_profile"]
        if bots_profile and child.purpose == Purpose.BROWSER:
            profiles.swap(child, profile, bots_profile)
        elif self._hermes.guards.is_private(profile) and profile not in self._emptied:
            self._emptied.add(profile)
            profiles.empty(profile)

    def _adjust_helper(self, env: dict[str, str]) -> None:
        sockets = env.get("AGENT_BROWSER_SOCKET_DIR")
        if not sockets:
            env["AGENT_BROWSER_SOCKET_DIR"] = self._folder
        elif not self._hermes.guards.is_private(sockets):
            # The real one may hold the sockets of the bot's own sessions, even where it cannot be written.
            env["AGENT_BROWSER_SOCKET_DIR"] = moved.as_long_as(sockets, self._folder, "s")
        given = env.get("AGENT_BROWSER_ARGS")
        self._hermes.channel.send(helper_args=given)
        if extra := self._plan["extra_switches"]:
            # The variable replaces the arguments in the helper's own config file, so start from those.
            configured = self._plan["helper_file_args"] if given is None else given
            env["AGENT_BROWSER_ARGS"] = ",".join(filter(None, [configured, *extra]))
