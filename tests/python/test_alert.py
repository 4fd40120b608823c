"""When the alert's script speaks. A shell script stands in for the doctor."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
SOURCE = REPOSITORY / "src/fix/alert/alert.py"


class Alert(unittest.TestCase):
    def setUp(self):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.script, self.doctor = home / "scripts/hermes-browser/alert.py", home / "doctor"
        self.state = self.script.with_name("state.json")
        self.script.parent.mkdir(parents=True)
        self.script.write_text(SOURCE.read_text().replace('DOCTOR = ""', f'DOCTOR = "{self.doctor}"'))

    def run_once(self):
        done = subprocess.run([sys.executable, self.script], capture_output=True, text=True, env={"PATH": ""})
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout.strip()

    def doctor_does(self, line):
        self.doctor.write_text(f"#!/bin/sh\n{line}\n")
        self.doctor.chmod(0o755)

    def heard(self, *keys):
        """What each run says, if the doctor gives these answers in turn."""
        messages = []
        for key in keys:
            answer = {"key": key, "message": key, "may_pass": key in ("slow", "unknown")}
            self.doctor_does(f"echo '{json.dumps(answer)}'")
            messages.append(self.run_once())
        return messages

    def test_it_speaks_only_of_a_change(self):
        self.assertEqual(self.heard("well", "a", "a", "b", "well", "well"), ["", "a", "", "b", "well", ""])
        self.assertEqual(self.state.stat().st_mode & 0o777, 0o600)

    def test_one_slow_run_is_no_alarm_and_two_are(self):
        self.assertEqual(self.heard("slow", "well", "slow", "slow", "slow"), ["", "", "", "slow", ""])

    def test_a_slow_run_does_not_make_it_repeat_a_fault(self):
        self.assertEqual(self.heard("a", "slow", "a"), ["a", "", ""])

    def test_a_doctor_that_is_gone_or_fails_is_told_once(self):
        self.assertIn("not installed", self.run_once())
        self.assertEqual(self.run_once(), "")
        self.doctor_does("echo a secret; exit 2")
        self.assertIn("could not check", self.run_once())
        self.assertEqual(self.run_once(), "")

    def test_a_damaged_state_costs_one_message(self):
        for damage in (b"", b"\xff\xfe", b"[]", b'{"format": 9, "told": "a"}', b'{"format": 1}'):
            self.state.write_bytes(damage)
            self.assertEqual(self.heard("a", "a"), ["a", ""])

    def test_the_state_of_each_release_is_read(self):
        saved = sorted(REPOSITORY.glob("tests/releases/*/alert-state.json"))
        self.assertTrue(saved)
        for path in saved:
            shutil.copy(path, self.state)
            self.assertEqual(self.heard(json.loads(path.read_text())["told"], "well"), ["", "well"])
