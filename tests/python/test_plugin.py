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
from datetime import datetime, timedelta
from importlib import util
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import tomllib

SOURCE = Path(__file__).resolve().parents[2] / "src"
NAMES = tomllib.loads((SOURCE / "facts/names.toml").read_text())
TOOLSETS = {"browser": ["browser_navigate", "browser_click"], "file": ["read_file"], "web": ["web_search"]}
ACTIVE_AGENT = contextvars.ContextVar("agent")


class Agent:
    def __init__(self, hermes, toolsets=("browser", "file"), session_id="chat"):
        self.session_id, self.platform, self.session_start = session_id, "tui", datetime.now()
        self.enabled_toolsets, self.disabled_toolsets = list(toolsets), None
        self.tools = hermes.definitions(self.enabled_toolsets, None)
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
        self.tools = self.module(
            "model_tools", get_tool_definitions=self.definitions, _tool_defs_cache=self.memo
        )
        self.module("toolsets", resolve_toolset=lambda name: TOOLSETS.get(name, []))
        self.module("hermes_cli.config", load_config=lambda: self.config)

    def module(self, name, **members):
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)
        return sys.modules[name]

    def definitions(self, enabled, disabled, quiet_mode=True):
        """As Hermes does, it keeps both the browser check and each list."""
        key = frozenset(enabled), frozenset(disabled or ())
        if key not in self.memo:
            if self.browser._cached_chromium_installed is None:
                self.looks += 1
                self.browser._cached_chromium_installed = (self.home / "bin/chromium").exists()
            usable = [
                name for name in enabled if name != "browser" or self.browser._cached_chromium_installed
            ]
            self.memo[key] = [{"function": {"name": tool}} for name in usable for tool in TOOLSETS[name]]
        return list(self.memo[key])

    def install_browser(self):
        (self.home / "bin/chromium").touch()
        os.utime(self.home / "bin", (1, 1))

    def load(self):
        folder = self.home / "plugins/hermes-browser"
        shutil.copytree(SOURCE / "hermes/plugin/python/hermes_plugin", folder)
        stored = {"version": "1", "doctor": str(self.home / "doctor"), "names": NAMES}
        (folder / "install.json").write_text(json.dumps({**stored, "variables": ["HTTP_PROXY", "DISPLAY"]}))
        spec = util.spec_from_file_location("plugin", folder / "__init__.py")
        sys.modules["plugin"] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["plugin"])
        context = SimpleNamespace(register_hook=self.hooks.__setitem__, register_skill=lambda *_: None)
        context.register_command = lambda name, handler, description: self.hooks.update({name: handler})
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
        self.assertEqual([tool["function"]["name"] for tool in healed], ["read_file", *TOOLSETS["browser"]])
        self.assertEqual(other.tools, healed)
        with mock.patch("plugin.changes.PAUSE_SECONDS", 0), mock.patch.object(Path, "replace") as write:
            self.assertIsNone(self.turn(agent))
        self.assertTrue(agent.tools is healed and self.memo == memo and not write.called)

    def test_off_on_purpose_stays_off_even_for_an_agent_from_before_the_edit(self):
        self.load()
        off, older = Agent(self, ["file"]), Agent(self)
        older.session_start -= timedelta(hours=1)
        self.install_browser()
        self.assertEqual((self.turn(off), off.valid_tool_names), (None, {"read_file"}))
        (self.home / "config.yaml").touch()
        for self.config in (
            {"platform_toolsets": {"cli": ["file"]}},
            {"agent": {"disabled_toolsets": ["browser"]}},
        ):
            self.assertEqual((self.turn(older), older.valid_tool_names), (None, {"read_file"}))

    def test_an_offered_tool_is_freed_from_a_cached_no(self):
        self.install_browser()
        self.load()
        agent = Agent(self)
        self.browser._cached_chromium_installed = False
        self.turn(agent)
        self.assertIsNone(self.browser._cached_chromium_installed)

    def test_the_agent_is_found_from_another_thread_and_the_memo_under_another_name(self):
        del self.tools._tool_defs_cache
        self.load()
        agent = Agent(self)
        self.install_browser()
        ACTIVE_AGENT.set(weakref.ref(agent))
        asyncio.run(asyncio.to_thread(self.hooks["pre_llm_call"], session_id="chat"))
        self.assertIn("browser_navigate", agent.valid_tool_names)

    def test_an_error_is_logged_once_and_the_record_owns_up_to_it(self):
        self.load()
        agent = Agent(self)
        self.tools.get_tool_definitions = lambda: None
        with self.assertLogs("plugin.hooks") as logs:
            self.assertEqual([self.turn(agent), self.turn(agent)], [None, None])
        self.assertEqual((len(logs.records), json.loads(self.record())["reaches_agents"]), (1, False))

    def test_the_record_is_bounded_and_holds_nothing_private(self):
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

    def test_it_is_idle_in_the_doctor_s_own_hermes(self):
        os.environ["HERMES_BROWSER_WORKSPACE"] = "/anywhere"
        self.load()
        self.assertEqual((self.hooks, (self.home / "cache").exists()), ({}, False))
