"""Reads real child processes that hold Hermes's names, in the shapes that its releases give them."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from textwrap import dedent
from typing import Any
from unittest import mock

import memory_reader
import tomllib
from memory_reader import command, hermes, images, layout, memory
from memory_reader.errors import ReaderError
from memory_reader.interpreter import Interpreter

Json = dict[str, Any]

PROGRAM = str(Path(memory_reader.__file__).parent.parent)
TABLE = tomllib.loads((Path(PROGRAM).resolve().parents[2] / "facts/names.toml").read_text())
NAMES = {part: TABLE[part] for part in ("memory", "attributes")}
NO_PROCESS = json.dumps({"pid": 0, "variables": [], "names": NAMES})
TIMEOUT_SECONDS = 30
SECRET = "plum-tree-4417"

PRELUDE = """
import collections, functools, os, sys, threading, time, types, weakref

def module(name, **names):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(names)
    return sys.modules[name]

class Thing:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)

def agent(session_id, platform, *tools):
    many = {f"other_{n}": n for n in range(100)}
    kind = type("Agent", (Thing,), {})
    return kind(**many, session_id=session_id, platform=platform, valid_tool_names=set(tools))

def memo(entries, generation=7):
    module("tools.registry", registry=Thing(_tools={}, _generation=generation))
    module("model_tools", _tool_defs_cache=entries)

def schemas(*names):
    return [{"type": "function", "function": {"name": name}} for name in names]

def checks(cache):
    module("tools.registry", _CHECK_FN_TTL_SECONDS=30.0, _check_fn_cache=cache)

def check(name):
    def function(): pass
    function.__name__ = name
    return function
"""

NOTHING_CACHED: Json = {
    "finds_chromium": None,
    "helper": None,
    "provider": None,
    "kept": {},
    "disabled_plugins": [],
    "failed_checks": [],
    "tool_lists": [],
    "agents": [],
    "variables": {},
}


class ReaderTest(unittest.TestCase):
    def start(self, code: str = "", executable: str = sys.executable) -> subprocess.Popen[bytes]:
        """A process that has run the code, and waits until the test ends."""
        script = f"{PRELUDE}\n{dedent(code)}\nprint('ready', flush=True)\nsys.stdin.read()"
        environment = {**os.environ, "PYTHONHOME": sys.base_prefix, "AT_START": "inherited"}
        pipe = subprocess.PIPE
        child = subprocess.Popen([executable, "-S", "-c", script], stdin=pipe, stdout=pipe, env=environment)
        self.addCleanup(child.communicate)
        self.addCleanup(child.kill)
        assert child.stdout is not None
        self.assertEqual(child.stdout.readline(), b"ready\n")
        return child

    def open_memory(self, pid: int) -> int:
        descriptor = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        self.addCleanup(os.close, descriptor)
        return descriptor

    def run_reader(self, stdin: int, *arguments: str) -> Json:
        reader = [sys.executable, "-I", "-S", "-B", PROGRAM, *arguments]
        done = subprocess.run(reader, stdin=stdin, capture_output=True, timeout=TIMEOUT_SECONDS)
        self.assertEqual((done.returncode, done.stderr, done.stdout.count(b"\n")), (0, b"", 1))
        self.assertNotIn(SECRET.encode(), done.stdout)
        answer: Json = json.loads(done.stdout)
        return answer

    def ask(self, target: int, **request: object) -> Json:
        text = json.dumps({"pid": target, "variables": [], "names": NAMES, **request})
        return self.run_reader(self.open_memory(target), text)

    def read(self, code: str, *variables: str) -> Json:
        answer = self.ask(self.start(code).pid, variables=variables)
        self.assertEqual(list(answer), ["memory"], answer)
        found: Json = answer["memory"]
        return found

    def interpreter(self, code: str = "") -> Interpreter:
        pid = self.start(code).pid
        return Interpreter(self.open_memory(pid), images.read_maps(pid))

    def folder(self) -> Path:
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        return Path(folder)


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


class SettlingTest(ReaderTest):
    def importing(self) -> tuple[subprocess.Popen[bytes], int]:
        """A process that is held within an import, until a line is written to the descriptor."""
        folder = self.folder()
        gate = folder / "gate"
        os.mkfifo(gate)
        (folder / "model_tools.py").write_text(f"open({str(gate)!r}).readline()\n_tool_defs_cache = {{}}")
        child = self.start(f"""
            module("tools.registry", registry=Thing(_generation=1))
            sys.path.insert(0, {str(folder)!r})
            threading.Thread(target=__import__, args=["model_tools"]).start()
        """)
        descriptor = os.open(gate, os.O_WRONLY)
        self.addCleanup(os.close, descriptor)
        return child, descriptor

    def test_an_import_that_goes_on_is_an_error(self) -> None:
        child, _ = self.importing()
        self.assertEqual(self.ask(child.pid), {"error": "Hermes was still loading its code."})

    def test_an_import_that_ends_is_waited_for(self) -> None:
        child, gate = self.importing()
        request = json.dumps({"pid": child.pid, "variables": [], "names": NAMES})
        with (
            mock.patch("memory_reader.system.examined", self.open_memory),
            mock.patch.object(command, "RETRY_SECONDS", TIMEOUT_SECONDS),
            mock.patch("time.sleep") as pause,
        ):
            pause.side_effect = lambda _: pause.call_count == 1 and os.write(gate, b"\n")
            answer = command.answer([request])
        pause.assert_called()
        self.assertEqual(answer["memory"]["tool_lists"], [])

    def test_a_value_that_changes_between_passes_is_an_error(self) -> None:
        child = self.start("""
            print("ready", flush=True)
            for count, _ in enumerate(sys.stdin):
                os.environ["COUNT"] = str(count)
                print(flush=True)
        """)
        read = hermes.read

        def change_and_read(*arguments: Any) -> Json:
            assert child.stdin is not None and child.stdout is not None
            os.write(child.stdin.fileno(), b"\n")
            child.stdout.readline()
            return read(*arguments)

        with (
            mock.patch("memory_reader.system.examined", return_value=self.open_memory(child.pid)),
            mock.patch.object(hermes, "read", change_and_read),
        ):
            answer = command.answer([json.dumps({"pid": child.pid, "variables": ["COUNT"], "names": NAMES})])
        self.assertEqual(answer, {"error": "The process's caches kept changing while they were being read."})


class RefusalTest(ReaderTest):
    def test_a_copy_of_the_executable_is_another_python(self) -> None:
        copy = shutil.copy(sys.executable, self.folder())
        with mock.patch.dict(os.environ, LD_LIBRARY_PATH=f"{sys.base_prefix}/lib"):
            child = self.start(executable=str(copy))
        self.assertIn("another Python", self.ask(child.pid)["error"])

    def test_the_callers_maps_stand_in_for_the_file(self) -> None:
        pid = self.start().pid
        maps = "\n".join(line for line in images.read_maps(pid).splitlines() if " 00000000 " in line)
        self.assertIn("map could not be read", self.ask(pid, pid=0)["error"])
        self.assertEqual(self.ask(pid, pid=0, maps=maps), {"memory": NOTHING_CACHED})
        self.assertIn("not in the expected form", self.ask(pid, maps="nonsense")["error"])

    def test_a_process_that_has_ended(self) -> None:
        child = self.start()
        descriptor, maps = self.open_memory(child.pid), images.read_maps(child.pid)
        child.kill()
        child.wait()
        answer = self.run_reader(
            descriptor, json.dumps({"pid": child.pid, "variables": [], "names": NAMES, "maps": maps})
        )
        self.assertIn("The process ended", answer["error"])

    def test_input_that_is_not_memory(self) -> None:
        request = json.dumps({"pid": self.start().pid, "variables": [], "names": NAMES})
        answer = self.run_reader(subprocess.PIPE, request)
        self.assertEqual(answer, {"error": "The process's memory could not be read."})

    def test_malformed_requests(self) -> None:
        requests = [
            "",
            "[]",
            '{"pid": 1}',
            '{"pid": "self", "variables": []}',
            '{"pid": 1, "variables": [1]}',
        ]
        for arguments in [[], *([request] for request in requests)]:
            with self.subTest(arguments):
                answer = self.run_reader(subprocess.DEVNULL, *arguments)
                self.assertEqual(answer, {"error": "The request to the reader is malformed."})

    def test_unknown_pythons(self) -> None:
        for name, value, reason in (
            ("memory_reader.layout.VERSION", (3, 10), "this version"),
            ("memory_reader.layout.VERSION", (3, 15), "this version"),
            ("memory_reader.layout.calcsize", lambda _: 4, "64-bit"),
            ("sys.version", "3.14.0 free-threading build", "free-threaded"),
        ):
            with self.subTest(reason), mock.patch(name, value):
                self.assertIn(reason, command.answer([NO_PROCESS])["error"])

    def test_the_budget_is_enforced(self) -> None:
        interpreter = self.interpreter()
        interpreter.modules()
        for limit in ("MAX_READS", "MAX_BYTES"):
            with mock.patch.object(memory, limit, 20), self.assertRaisesRegex(ReaderError, "allowed to read"):
                hermes.read(interpreter.modules(), hermes.Names(**NAMES), [], now=0.0)

    def test_an_unexpected_error_is_not_quoted(self) -> None:
        with mock.patch.object(layout, "require_known_python", side_effect=KeyError(SECRET)):
            answer = command.answer([NO_PROCESS])
        self.assertEqual(answer, {"error": "The reader failed with an unexpected KeyError."})


class SelfCheckTest(ReaderTest):
    def test_any_wrong_offset_stops_the_read(self) -> None:
        pid = self.start().pid
        request = json.dumps({"pid": pid, "variables": [], "names": NAMES})
        self.enterContext(mock.patch("memory_reader.system.examined", return_value=self.open_memory(pid)))
        self.assertEqual(command.answer([request]), {"memory": NOTHING_CACHED})
        for name in (
            *("OB_TYPE", "OB_SIZE", "TP_FLAGS", "TP_DICTOFFSET", "HT_NAME", "HT_CACHED_KEYS", "LONG_SHIFT"),
            *("ASCII_DATA", "COMPACT_DATA", "OB_SVAL", "TUPLE_OB_ITEM", "LIST_OB_ITEM", "SET_DUMMY_HASH"),
            *("DICT_VALUES", "MANAGED_DICT", "FUNC_NAME", "WR_OBJECT", "TP_CALL"),
        ):
            with self.subTest(name), mock.patch.object(layout, name, getattr(layout, name) + memory.WORD):
                self.assertIn("misread known values", command.answer([request])["error"])
