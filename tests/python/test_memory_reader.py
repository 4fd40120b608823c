"""Reads real child processes that hold Hermes's names, in the shapes that its releases give them."""

from __future__ import annotations

import os
from unittest import mock

from memory_reader import hermes
from reader_support import (
    NAMES,
    NOTHING_CACHED,
    SECRET,
    ReaderTest,
)


class BrowserToolTest(ReaderTest):
    def test_modules_that_are_not_imported_have_cached_nothing(self) -> None:
        self.assertEqual(self.read(""), NOTHING_CACHED)

    def test_nothing_looked_up_yet(self) -> None:
        found = self.read("""
            module("tools.browser_tool", _cached_chromium_installed=None,
                _agent_browser_resolved=False, _cached_agent_browser=None,
                _cloud_provider_resolved=False, _cached_cloud_provider=None)
        """)
        self.assertEqual(found, NOTHING_CACHED)

    def test_cached_misses(self) -> None:
        found = self.read("""
            module("tools.browser_tool", _cached_chromium_installed=False,
                _agent_browser_resolved=True, _cached_agent_browser=None,
                _cloud_provider_resolved=True, _cached_cloud_provider=None)
        """)
        self.assertIs(found["finds_chromium"], False)
        self.assertEqual(found["helper"], {"command": None})
        self.assertEqual(found["provider"], {"name": None})

    def test_cached_hits(self) -> None:
        found = self.read(f"""
            class Browserbase(Thing): pass
            module("tools.browser_tool", _cached_chromium_installed=True,
                _agent_browser_resolved=True, _cached_agent_browser="/home/zoë/浏览器/🌐",
                _cloud_provider_resolved=True, _cached_cloud_provider=Browserbase(key={SECRET!r}))
        """)
        self.assertIs(found["finds_chromium"], True)
        self.assertEqual(found["helper"], {"command": "/home/zoë/浏览器/🌐"})
        self.assertEqual(found["provider"], {"name": "Browserbase"})

    def test_a_path_that_is_not_unicode_is_still_valid_json(self) -> None:
        found = self.read("""
            module("tools.browser_tool", _agent_browser_resolved=True, _cached_agent_browser="/\\udcff/x")
        """)
        self.assertEqual(found["helper"], {"command": "/\ufffd/x"})

    def test_other_shapes_are_not_misses(self) -> None:
        found = self.read("""
            module("tools.browser_tool", _cached_chromium_installed=0,
                _agent_browser_resolved=True, _cached_agent_browser="x" * 5000,
                _cloud_provider_resolved=True, _cached_cloud_provider="local")
        """)
        self.assertEqual(found, NOTHING_CACHED)


class FailedChecksTest(ReaderTest):
    def test_only_fresh_failures_of_browser_checks(self) -> None:
        found = self.read("""
            now = time.monotonic()
            checks({
                check("check_browser_requirements"): (now, False),
                check("check_browser_vision_requirements"): (now - 31, False),
                check("is_browser_use_cli_mode"): (now, True),
                check("check_terminal_requirements"): (now, False),
                functools.partial(print): (now, False),
            })
        """)
        self.assertEqual(found["failed_checks"], ["check_browser_requirements"])

    def test_keys_with_a_profile(self) -> None:
        found = self.read("""
            failing, result = check("check_browser_navigate_requirements"), (time.monotonic(), False)
            checks({(failing, None): result, (failing, "/work"): result})
        """)
        self.assertEqual(found["failed_checks"], ["check_browser_navigate_requirements"])

    def test_an_unknown_cache_is_not_an_empty_one(self) -> None:
        for code in (
            "module('tools.registry', _CHECK_FN_TTL_SECONDS=30.0)",
            "checks([])",
            "checks({'check_browser_requirements': (time.monotonic(), False)})",
            "checks({check('check_browser_requirements'): False})",
        ):
            with self.subTest(code):
                self.assertIsNone(self.read(code)["failed_checks"])


class ToolListsTest(ReaderTest):
    def test_only_entries_of_the_current_generation(self) -> None:
        found = self.read("""
            toolsets, signature = frozenset({"file", "browser"}), (1_700_000_000_123_456_789, 512)
            memo({
                (toolsets, None, 6, signature): schemas("browser_back"),
                (toolsets, None, 7, signature): schemas("mcp_pages_open", "read_file", "browser_navigate"),
            })
        """)
        expected = {
            "home": None,
            "enabled": ["browser", "file"],
            "disabled": [],
            "config_mtime_ns": 1_700_000_000_123_456_789,
            "config_size": 512,
            "browser_tools": ["browser_navigate", "mcp_pages_open"],
        }
        self.assertEqual(found["tool_lists"], [expected])

    def test_keys_that_begin_with_the_home(self) -> None:
        found = self.read("""
            memo({
                ("/home/zoë", None, frozenset({"browser"}), 7, (1, 2, 3, 4), False, None): schemas("memory"),
                ("/other", frozenset(), None, 7, None, False, None): [],
            })
        """)
        self.assertEqual(
            [list(entry.values()) for entry in found["tool_lists"]],
            [["/home/zoë", None, ["browser"], 1, 2, []], ["/other", [], [], None, None, []]],
        )

    def test_an_expired_list_stays_in_the_table_and_is_not_in_use(self) -> None:
        found = self.read("""
            old, new = [("/home", frozenset({name}), None, 7, None) for name in ("old", "new")]
            memo({old: schemas("read_file"), new: schemas("browser_exec")})
            now = time.monotonic()
            sys.modules["model_tools"]._tool_defs_expiry = {old: now, new: now + 300}
        """)
        self.assertEqual([entry["enabled"] for entry in found["tool_lists"]], [["new"]])

    def test_what_each_home_has_kept(self) -> None:
        found = self.read("""
            slots = {"engine": {"/a": "lightpanda"}, "headed": {"/a": True}, "command_timeout": {"/a": 30}}
            module("tools.browser_session_cloud", _memo_slots=slots, _cached_providers={("/a", (0, 0)): None})
            module("tools.browser_session_cdp", _live_overrides={"/b": "ws://mine"})
        """)
        first = {"values": {"engine": "lightpanda", "headed": True}, "provider": {"name": None}}
        self.assertEqual(found["kept"], {"/a": first, "/b": {"values": {}, "connected": "ws://mine"}})

    def test_an_unknown_memo_is_not_an_empty_one(self) -> None:
        for code in (
            "memo({}); module('model_tools')",
            "memo({}); module('tools.registry', registry=Thing(version=7))",
            "memo({(None, None, 7): []})",
            "memo({(None, 7, None, None): []})",
            "memo({(None, None, 7, None): [{'name': 'browser_navigate'}]})",
            "memo({(None, None, 7, None): schemas('browser_navigate') * 100_000})",
        ):
            with self.subTest(code):
                self.assertIsNone(self.read(code)["tool_lists"])


class AgentsTest(ReaderTest):
    def test_gateway_agents_and_sessions_without_their_keys(self) -> None:
        found = self.read(f"""
            cache = collections.OrderedDict()
            cache[{SECRET!r}] = (agent("one", "irc", "browser_navigate", "read_file"), {SECRET!r})
            runner = Thing(_agent_cache=cache)
            module("gateway.run", _gateway_runner_ref=weakref.ref(runner))
            sessions = {{{SECRET!r}: {{"agent": agent("two", None, "memory")}}, "new": {{"agent": None}}}}
            module("tui_gateway.server", _sessions=sessions)
        """)
        expected = [
            {"session_id": "one", "platform": "irc", "browser_tools": ["browser_navigate"]},
            {"session_id": "two", "platform": None, "browser_tools": []},
        ]
        self.assertEqual(found["agents"], expected)

    def test_a_gateway_that_runs_as_the_main_module(self) -> None:
        found = self.read("""
            runner = Thing(_agent_cache={"key": (agent("one", "irc"),)})
            _gateway_runner_ref = weakref.ref(runner)
            module("gateway.run", _gateway_runner_ref=lambda: None)
        """)
        self.assertEqual(found["agents"], [{"session_id": "one", "platform": "irc", "browser_tools": []}])

    def test_no_gateway_has_started_or_it_has_ended(self) -> None:
        for reference in ("lambda: None", "weakref.ref(Thing())"):
            with self.subTest(reference):
                found = self.read(f"module('gateway.run', _gateway_runner_ref={reference})")
                self.assertEqual(found["agents"], [])

    def test_an_unknown_table_is_not_an_empty_one(self) -> None:
        for code in (
            "module('gateway.run')",
            "runner = Thing(agents={}); module('gateway.run', _gateway_runner_ref=weakref.ref(runner))",
            "module('tui_gateway.server')",
            "module('tui_gateway.server', _sessions={'id': {}})",
            "module('tui_gateway.server', _sessions={'id': {'agent': Thing(session_id='1', platform='')}})",
        ):
            with self.subTest(code):
                self.assertIsNone(self.read(code)["agents"])


class VariablesTest(ReaderTest):
    def test_the_live_environment(self) -> None:
        code = """
            os.environb.update({b"ADDED": "/zoë".encode(), b"EMPTY": b"", b"RAW": b"\\xff"})
            del os.environ["AT_START"]
        """
        expected = {"ADDED": "/zoë", "EMPTY": "", "RAW": "\ufffd", "AT_START": None}
        self.assertEqual(self.read(code, *expected)["variables"], expected)

    def test_no_other_value_is_read(self) -> None:
        interpreter = self.interpreter(f"os.environ.update(HIDDEN={SECRET!r}, WANTED='the value')")
        pread, seen = os.pread, bytearray()

        def record(descriptor: int, size: int, address: int) -> bytes:
            data = pread(descriptor, size, address)
            seen.extend(data)
            return data

        with mock.patch("memory_reader.system.read", record):
            hermes.read(interpreter.modules(), hermes.Names(**NAMES), ["WANTED"], now=0.0)
        self.assertIn(b"the value", seen)
        self.assertNotIn(SECRET.encode(), seen)

    def test_an_unknown_environment_is_not_an_empty_one(self) -> None:
        answer = self.ask(self.start("os.environ = dict(os.environ)").pid, variables=["AT_START"])
        self.assertEqual(answer, {"error": "The process's memory is not laid out as expected."})
