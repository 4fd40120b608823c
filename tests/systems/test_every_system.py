"""What must hold on Windows and on macOS alike."""

import json
import signal
import subprocess

from chat import Gateway
from machine import BROWSER, DOCTOR, IS_WINDOWS, PATIENCE, Machine


class EverySystem(Machine):
    def test_a_healthy_machine_loads_a_page_and_is_left_as_it_was(self):
        self.name_browser()
        before = self.files(self.home)
        report = self.doctor("--deep", "--report", "ticket.json")
        self.expect(report, "pass", "launch.loaded")
        self.expect(report, "pass", "launch.workflow-drill")
        self.expect(report, "info", "host.user-namespaces")
        self.assertEqual(report["exit"], 0)
        self.assertEqual((self.files(self.home), self.files(self.temp), self.processes()), (before, {}, []))
        ticket = json.loads((self.root / "ticket.json").read_bytes())
        self.assertNotIn("a user", json.dumps(ticket))

    def test_fix_names_the_installed_chrome_and_undo_takes_that_back(self):
        dotenv = self.write(self.home / ".env", "# mine\r\nOTHER=1\r\n")
        code, output = self.run_doctor("fix", "--yes", f"--timeout={PATIENCE}")
        self.assertEqual(code, 0, output)
        self.assertIn("Hermes does not look there", " ".join(output.split()))
        self.assertRegex(dotenv.read_bytes().decode(), f"^# mine\r\nOTHER=1\r\nAGENT.*{BROWSER.name}.?\r\n$")
        self.assertEqual(self.run_doctor("fix", "--undo")[0], 0)
        self.assertEqual(dotenv.read_bytes(), b"# mine\r\nOTHER=1\r\n")

    def test_a_gateway_that_looked_too_early_gets_one_verdict(self):
        gateway = Gateway(self)
        self.assertFalse(gateway.offers_browser())
        self.name_browser()
        self.assertFalse(gateway.offers_browser())
        report = self.doctor()
        stale = self.expect(report, "fail", "gateway.stale-browser-check")
        self.assertEqual(report["links"][4]["findings"], [stale])
        self.assertEqual(stale["basis"], "observed" if IS_WINDOWS else "inferred")
        self.expect(report, "fail", "conversation.lacks-tools")
        self.expect(self.doctor("--quick", "--no-inspect"), "fail", "gateway.stale-browser-check")

    def start_doctor_with_browser(self):
        self.name_browser()
        own_group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP} if IS_WINDOWS else {}
        doctor = self.start(DOCTOR, "doctor", "--deep", f"--timeout={PATIENCE}", **own_group)
        self.eventually(lambda: list(self.root.glob("t/hb-*/*/t*/agent-browser-chrome-*")))
        return doctor

    def test_an_interruption_leaves_nothing(self):
        doctor = self.start_doctor_with_browser()
        doctor.send_signal(signal.CTRL_BREAK_EVENT if IS_WINDOWS else signal.SIGINT)
        output, _ = doctor.communicate()
        self.assertEqual((doctor.returncode, output), (0xC000013A if IS_WINDOWS else -signal.SIGINT, ""))
        self.assertEqual((self.files(self.temp), self.processes()), ({}, []))

    def test_the_next_run_removes_what_a_killed_one_left(self):
        doctor = self.start_doctor_with_browser()
        doctor.kill()
        doctor.communicate()
        if IS_WINDOWS:
            self.eventually(lambda: not self.processes())
        self.assertEqual(self.doctor("--quick")["exit"], 0)
        self.assertEqual((self.files(self.temp), self.processes()), ({}, []))
