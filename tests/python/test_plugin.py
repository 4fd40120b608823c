"""The plugin's rules, on a small made-up Hermes. tests/doctor/plugin.rs runs it in real ones."""

import asyncio
import contextvars
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import weakref
from importlib import util
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import tomllib

SOURCE = Path(__file__).resolve().parents[2] / "src"
NAMES = tomllib.loads((SOURCE / "facts/names.toml").read_text())
TOOLSETS = {"browser": ["browser_navigate", "browser_click"], "file": ["read_file"], "web": ["web_search"]}
ACTIVE_AGENT = contextvars.ContextVar("agent")

# As Hermes does, it keeps each check and each list.
MODEL_TOOLS = """
def _compute_tool_definitions(enabled, disabled, quiet_mode=False):
    tools = [tool for name in enabled if name not in (disabled or ()) for tool in TOOLSETS[name]]
    return registry.get_definitions(set(tools), quiet=quiet_mode)

def get_tool_definitions(enabled, disabled):
    key = frozenset(enabled), None
    if key not in _tool_defs_cache:
        _tool_defs_cache[key] = _compute_tool_definitions(enabled, disabled)
    return list(_tool_defs_cache[key])
"""


class Registry:
    def __init__(self, browser_check, other_check):
        self.answers, self.browser_check, self.other_check = {}, browser_check, other_check

    def get_entry(self, tool):
        return SimpleNamespace(check_fn=self.browser_check if "browser" in tool else self.other_check)

    def get_definitions(self, tools, quiet):
        return [{"function": {"name": tool}} for tool in sorted(tools) if self.passes(tool)]

    def passes(self, tool):
        check = self.get_entry(tool).check_fn
        if check not in self.answers:
            self.answers[check] = (0.0, check())
        return self.answers[check][1]


class Agent:
    def __init__(self, hermes, toolsets=("browser", "file"), session_id="chat", platform="tui", parent=None):
        self.session_id, self.platform, self._parent_session_id = session_id, platform, parent
        self.enabled_toolsets, self.disabled_toolsets = list(toolsets), None
        self.tools = hermes.tools.get_tool_definitions(self.enabled_toolsets, None)
        self.valid_tool_names = {tool["function"]["name"] for tool in self.tools}


class Plugin(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(sys.modules))
        self.enterContext(mock.patch.dict(os.environ, PATH=str(self.home / "bin")))
        self.enterContext(mock.patch("atexit.register"))
        (self.home / "bin").mkdir()
        self.memo, self.looks, self.config, self.hooks = {}, 0, {}, {}
        self.browser = self.module("tools.browser_tool", _cached_chromium_installed=None)
        self.registry = Registry(self.finds_browser, mock.Mock(return_value=True))
        self.module("tools.registry", registry=self.registry, _check_fn_cache=self.registry.answers)
        self.tools = self.module("model_tools", registry=self.registry, _tool_defs_cache=self.memo)
        self.tools.TOOLSETS = TOOLSETS
        exec(MODEL_TOOLS, vars(self.tools))
        self.module("utils", fast_safe_load=json.loads)
        self.module("hermes_cli.config", load_config=lambda: self.config)
        self.resolver = self.module(
            "hermes_cli.tools_config",
            _get_platform_tools=lambda config, platform: config.get(platform, TOOLSETS),
        )

    def module(self, name, **members):
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)
        return sys.modules[name]

    def finds_browser(self):
        if self.browser._cached_chromium_installed is None:
            self.looks += 1
            self.browser._cached_chromium_installed = (self.home / "bin/chromium").exists()
        return self.browser._cached_chromium_installed

    def install_browser(self):
        (self.home / "bin/chromium").touch()
        os.utime(self.home / "bin", (1, 1))

    def load(self):
        folder = self.home / "plugins/hermes-browser"
        shutil.copytree(SOURCE / "hermes/plugin/python/hermes_plugin", folder)
        stored = {"version": "1", "revision": 1, "doctor": str(self.home / "doctor"), "names": NAMES}
        (folder / "install.json").write_text(json.dumps({**stored, "variables": ["HTTP_PROXY", "DISPLAY"]}))
        spec = util.spec_from_file_location("plugin", folder / "__init__.py")
        sys.modules["plugin"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["plugin"])
        context = SimpleNamespace(register_hook=self.hooks.__setitem__, register_skill=lambda *_: None)
        context.register_command = lambda name, handler, **_: self.hooks.update({name: handler})
        sys.modules["plugin"].register(context)

    def turn(self, agent):
        return self.hooks["pre_llm_call"](session_id=agent.session_id, user_message="plum")

    def record(self):
        return (self.home / f"cache/hermes-browser/{os.getpid()}.json").read_text()

    def test_it_looks_again_only_after_a_change_or_a_pause(self):
        self.load()
        agent = Agent(self)
        self.turn(agent)
        looks = self.looks
        self.turn(agent)
        self.assertEqual(self.looks, looks)
        with mock.patch("plugin.changes.PAUSE_SECONDS", 0):
            self.turn(agent)
        self.assertEqual(self.looks, looks + 1)
        self.install_browser()
        self.turn(agent)
        self.assertIn("browser_navigate", agent.valid_tool_names)

    def test_it_adds_only_browser_tools_and_then_changes_nothing(self):
        self.load()
        agent, other = Agent(self), Agent(self, session_id="other")
        agent.enabled_toolsets.append("web")
        self.install_browser()
        self.assertEqual([self.turn(agent), self.turn(other)], [None, None])
        healed, memo = agent.tools, dict(self.memo)
        self.assertEqual(
            [tool["function"]["name"] for tool in healed], ["read_file", *sorted(TOOLSETS["browser"])]
        )
        self.assertEqual(other.tools, healed)
        with mock.patch("plugin.changes.PAUSE_SECONDS", 0), mock.patch.object(Path, "replace") as write:
            self.assertIsNone(self.turn(agent))
        self.assertTrue(agent.tools is healed and self.memo == memo and not write.called)

    def browses(self, agent):
        self.turn(agent)
        return "browser_navigate" in agent.valid_tool_names

    def test_off_on_purpose_stays_off_even_for_an_agent_from_before_the_edit(self):
        self.load()
        off, older = Agent(self, ["file"]), Agent(self)
        self.install_browser()
        self.assertEqual((self.turn(off), off.valid_tool_names), (None, {"read_file"}))
        for self.config in ({"cli": ["file"]}, {"agent": {"disabled_toolsets": ["browser"]}}):
            self.assertEqual((self.turn(older), older.valid_tool_names), (None, {"read_file"}))

    def test_nothing_is_granted_while_the_settings_or_the_resolver_are_in_doubt(self):
        self.load()
        agent = Agent(self)
        self.install_browser()
        for text in ("{", "[]"):
            (self.home / "config.yaml").write_text(text)
            self.assertFalse(self.browses(agent))
        (self.home / "config.yaml").write_text("{}")
        with mock.patch.object(self.resolver, "_get_platform_tools", None), self.assertLogs("plugin.hooks"):
            self.assertFalse(self.browses(agent))
        self.assertTrue(self.browses(agent))

    def test_a_subagent_has_the_browser_only_if_its_parent_has(self):
        self.load()
        parent, other = Agent(self), Agent(self, session_id="other", platform="irc")
        stale_child = Agent(self, session_id="child", platform="subagent", parent="chat")
        orphan = Agent(self, session_id="orphan", platform="subagent", parent="unknown")
        self.config = {"cli": ["file"]}
        self.install_browser()
        self.assertEqual(
            [*map(self.browses, (parent, other, stale_child, orphan))], [False, True, False, False]
        )
        fresh_child = Agent(self, session_id="fresh", platform="subagent", parent="chat")
        self.assertIn("browser_navigate", fresh_child.valid_tool_names)
        self.assertFalse(self.browses(fresh_child))
        self.config = {}
        self.assertEqual([*map(self.browses, (stale_child, parent, stale_child))], [False, True, True])

    def test_no_other_check_is_run_or_forgotten_and_the_cached_list_gains_the_browser(self):
        self.load()
        agent, check = Agent(self), self.registry.other_check
        self.assertFalse(self.browses(agent))
        self.install_browser()
        self.assertTrue(self.browses(agent))
        self.assertEqual((check.call_count, check in self.registry.answers), (1, True))
        self.assertEqual(Agent(self).tools, agent.tools)

    def test_hermes_looks_for_its_helper_again_only_once_there_is_one_that_runs(self):
        self.install_browser()
        self.load()
        agent, helper = Agent(self), self.home / "bin/agent-browser"
        vars(self.browser).update(_agent_browser_resolved=True, _cached_agent_browser=None)
        self.module("hermes_constants", agent_browser_runnable=lambda path: Path(path).read_text() == "whole")
        self.enterContext(mock.patch("plugin.changes.PAUSE_SECONDS", 0))
        for text, is_kept in ((None, True), ("damaged", True), ("whole", False)):
            if text:
                helper.write_text(text)
                helper.chmod(0o755)
            self.turn(agent)
            self.assertEqual(self.browser._agent_browser_resolved, is_kept, text)

    def test_a_call_counts_only_if_its_result_shows_how_it_ended(self):
        self.load()
        of_call = sys.modules["plugin.outcomes"].of_call
        for tool, code, result, outcome in (
            ("browser_navigate", "", '{"success": true}', "worked"),
            ("browser_navigate", "", '{"success": false}', "failed"),
            ("browser_navigate", "", '{"error":{"message":"x"}} A note.', "failed"),
            ("browser_navigate", "", "[Tool execution cancelled]", None),
            ("browser_navigate", "", None, None),
            ("browser_exec", "print(1)", '{"success": true}', None),
            ("browser_exec", "new_tab(url)", '{"success": true}', "worked"),
        ):
            self.assertEqual(of_call(tool, {"code": code}, result, "ok"), outcome, result)
        self.assertIsNone(of_call("browser_navigate", {}, '{"error": "interrupt"}', "cancelled"))

    def test_a_variable_is_recorded_only_if_all_of_it_is_harmless(self):
        self.load()
        is_harmless = sys.modules["plugin.variables"].is_harmless
        for value in (":0", "true", "http://127.0.0.1:9222", "--no-sandbox,--disable-gpu", str(self.home)):
            self.assertTrue(is_harmless(value), value)
        for value in (
            "proxy.example:8080:ada:plum",
            "wss://plum.browser.example",
            "localhost:9222/plum",
            "http://localhost:9222#plum",
            "--no-sandbox --token plum",
            "/plum+base64",
            f"{self.home} --key plum",
            "plum",
        ):
            self.assertFalse(is_harmless(value), value)

    def test_the_record_has_every_field_of_a_released_one(self):
        self.load()
        self.turn(Agent(self))
        released = json.loads((SOURCE.parent / "tests/releases/0.3.0/plugin-record.json").read_text())
        record = json.loads(self.record())
        self.assertEqual(record["format"], released["format"])
        for part in (
            lambda whole: whole,
            lambda whole: whole["memory"],
            lambda whole: whole["conversations"][0],
        ):
            self.assertLessEqual(part(released).keys(), part(record).keys())

    def test_an_offered_tool_is_freed_from_a_cached_no(self):
        self.install_browser()
        self.load()
        agent = Agent(self)
        self.browser._cached_chromium_installed = False
        self.turn(agent)
        self.assertIsNone(self.browser._cached_chromium_installed)

    def test_the_agent_is_found_from_another_thread_and_healed_without_the_memo(self):
        self.load()
        agent = Agent(self)
        del self.tools._tool_defs_cache
        self.install_browser()
        ACTIVE_AGENT.set(weakref.ref(agent))
        asyncio.run(asyncio.to_thread(self.hooks["pre_llm_call"], session_id="chat"))
        self.assertIn("browser_navigate", agent.valid_tool_names)

    def test_an_error_is_logged_once_and_the_record_owns_up_to_it(self):
        self.load()
        agent = Agent(self)
        self.tools._compute_tool_definitions = lambda: None
        with self.assertLogs("plugin.hooks") as logs:
            self.assertEqual([self.turn(agent), self.turn(agent)], [None, None])
        self.assertEqual((len(logs.records), json.loads(self.record())["reaches_agents"]), (1, False))

    def test_the_record_is_bounded_and_holds_nothing_private(self):
        os.environ["AGENT_BROWSER_EXECUTABLE_PATH"] = "/bin/chrome --key plum"
        os.environ.update(HTTP_PROXY="http://me:plum@proxy:1", DISPLAY=":7")
        self.load()
        for number in range(150):
            self.turn(Agent(self, ["browser", *["file"] * 100], f"{number}" * 100))
        result = json.dumps({"success": False, "error": "Chromium browser is missing for plum."})
        self.hooks["post_tool_call"](tool_name="browser_navigate", args={"url": "plum"}, result=result)
        self.assertTrue(len(self.record()) <= 64 * 1024 and "plum" not in self.record())
        record = json.loads(self.record())
        self.assertTrue(record["conversations"][-1]["session_id"].startswith("149"))
        self.assertEqual(record["calls"][0]["outcome"], "no-browser")
        self.assertEqual(record["memory"]["variables"], {"DISPLAY": ":7"})
        # The doctor's test of its own checksum has the same number.
        self.assertEqual(record["hidden_variables"], {"HTTP_PROXY": 54461})

    def test_only_the_records_of_dead_processes_are_removed(self):
        with subprocess.Popen([sys.executable, "-c", ""]) as ended:
            pass
        folder = self.home / "cache/hermes-browser"
        folder.mkdir(parents=True)
        for pid in (ended.pid, os.getppid()):
            (folder / f"{pid}.json").touch()
        self.load()
        self.assertEqual({int(path.stem) for path in folder.iterdir()}, {os.getpid(), os.getppid()})

    def test_the_command_runs_one_doctor_at_a_time_and_passes_it_no_text(self):
        self.load()
        command, doctor, go = self.hooks["browser-doctor"], self.home / "doctor", self.home / "go"
        self.assertIn("not installed any more", asyncio.run(command("")))
        os.mkfifo(go)
        doctor.write_text(f'#!/bin/sh\nread word < {go}\necho "$@"\nexit 1\n')
        doctor.chmod(0o755)

        async def ask_twice():
            first = asyncio.create_task(command("--report plum.md"))
            with await asyncio.to_thread(go.open, "w"):
                second = await command("")
            return await first, second

        first, second = asyncio.run(ask_twice())
        self.assertEqual(first, f"doctor --format=chat --home={self.home} --profile=default")
        self.assertIn("already running", second)

    def test_hermes_is_told_each_spelling_that_it_would_dispatch(self):
        self.load()
        self.assertEqual(self.hooks["browser_doctor"], self.hooks["browser-doctor"])

    def test_the_hint_has_the_form_of_the_command_that_works_in_the_chat_app(self):
        self.load()
        forms = {
            "telegram": "/browser_doctor",
            "slack": "/hermes browser-doctor",
            "discord": "/browser-doctor",
        }
        for platform, form in forms.items():
            hint = self.turn(Agent(self, session_id=platform, platform=platform))
            self.assertIn(f"the command {form} ", hint["context"])

    def test_a_tool_that_is_offered_without_a_browser_gets_the_hint_after_it_has_failed(self):
        self.install_browser()
        self.load()
        agent = Agent(self)
        self.assertIsNone(self.turn(agent))
        result = json.dumps({"error": "Chromium is not installed. Run: hermes pm install chromium"})
        self.hooks["post_tool_call"](tool_name="browser_exec", session_id=agent.session_id, result=result)
        self.assertIn("a program was missing", self.turn(agent)["context"])
        self.assertIsNone(self.turn(agent))

    def test_kept_settings_are_dropped_only_with_no_browser_open_and_a_sound_config(self):
        cloud = self.module("tools.browser_session_cloud", reset_caches=mock.Mock())
        sessions = self.module("tools.browser_session", _active_sessions={"chat": {}})
        self.module("hermes_constants", hermes_home_key=lambda: "home")
        self.load()
        agent = Agent(self)
        self.turn(agent)
        sessions._active_sessions.clear()
        (self.home / "config.yaml").write_text("{")
        self.turn(agent)
        cloud.reset_caches.assert_not_called()
        (self.home / "config.yaml").write_text("{}")
        self.turn(agent)
        self.turn(agent)
        cloud.reset_caches.assert_called_once_with("home")

    def test_it_is_idle_in_the_doctor_s_own_hermes(self):
        os.environ["HERMES_BROWSER_WORKSPACE"] = "/anywhere"
        self.load()
        self.assertEqual((self.hooks, (self.home / "cache").exists()), ({}, False))
