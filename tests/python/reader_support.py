"""Starts child processes that hold Hermes's names, and runs the memory reader on them."""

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

import memory_reader
import tomllib
from memory_reader import images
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
