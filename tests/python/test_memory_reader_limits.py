"""The memory reader gives no answer when it cannot be certain."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from typing import Any
from unittest import mock

from memory_reader import command, hermes, images, layout, memory
from memory_reader.errors import ReaderError
from reader_support import (
    NAMES,
    NO_PROCESS,
    NOTHING_CACHED,
    SECRET,
    TIMEOUT_SECONDS,
    Json,
    ReaderTest,
)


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
