"""What must hold on Windows and on macOS alike."""

import json
import signal
import subprocess
import sys

from chat import Gateway
from machine import BROWSER, DOCTOR, IS_WINDOWS, PATIENCE, Machine

PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
kernel.GenerateConsoleCtrlEvent(0, 0)
"""


class EverySystem(Machine):
    def test_a_healthy_machine_loads_a_page_and_is_left_as_it_was(self):
        self.name_browser()
        before = self.files(self.home)
        report = self.doctor("--deep", "--report", "ticket.json")
        self.assertIn("sandbox", self.expect(report, "pass", "launch.loaded")["summary"])
        self.expect(report, "pass", "launch.dialog-drill")
        self.expect(report, "pass", "launch.workflow-drill")
        self.expect(report, "info", "host.user-namespaces")
        self.assertEqual(report["exit"], 0)
        self.assertEqual((self.files(self.home), self.files(self.temp), self.processes()), (before, {}, []))
        ticket = json.loads((self.root / "ticket.json").read_bytes())
        self.assertNotIn("a user", json.dumps(ticket))

    def test_a_report_of_all_profiles_can_be_read_back(self):
        self.name_browser()
        self.write(self.home / "profiles/work/.env", "AGENT_BROWSER_EXECUTABLE_PATH=gon\u00e9\n")
        code, lines = self.run_doctor("--all", "--quick", "--json", f"--timeout={PATIENCE}")
        self.assertEqual((code, lines.isascii()), (1, IS_WINDOWS))
        for name, line in zip(["default", "work"], lines.splitlines(), strict=True):
            self.write(self.root / f"reports/{name}.json", line.encode("utf-16"))
        self.assertIn("[browser.bad-override] (1)", self.run_doctor("show", "reports/*.json")[1])
        code, changes = self.run_doctor("diff", "reports/default.json", "reports/work.json")
        self.assertEqual(code, 1)
        self.assertIn("gon\u00e9", changes)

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

    def test_the_plugin_heals_a_gateway_that_looked_too_early(self):
        gateway = Gateway(self, before_start=lambda: self.run_doctor("plugin", "install", "--yes"))
        dead = self.home / "cache/hermes-browser/999996.json"
        self.assertFalse(gateway.offers_browser())
        self.assertIn("(browser) is broken", gateway.answer("/browser-doctor", "The bot cannot browse."))
        self.name_browser()
        report = self.doctor("--quick", "--no-inspect")
        self.assertEqual(self.expect(report, "pass", "gateway.heals")["basis"], "observed")
        self.assertTrue(gateway.offers_browser())

        self.write(dead, "{}")
        self.start_hermes("chat", "-Q", "-q", "hello")
        self.eventually(lambda: not dead.exists())
        self.assertIn("It was last healed", " ".join(self.run_doctor("plugin", "status")[1].split()))
        self.assertEqual(self.run_doctor("plugin", "remove", "--yes")[0], 0)
        self.assertFalse((self.home / "plugins/hermes-browser").exists())
        self.assertTrue(gateway.offers_browser())

    def start_doctor_with_browser(self):
        self.name_browser()
        own_console = {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {}
        doctor = self.start(DOCTOR, "doctor", "--deep", f"--timeout={PATIENCE}", **own_console)
        self.eventually(lambda: list(self.root.glob("t/hb-*/*/t*/agent-browser-chrome-*")))
        return doctor

    def test_an_interruption_leaves_nothing(self):
        doctor = self.start_doctor_with_browser()
        if IS_WINDOWS:
            self.start(sys.executable, "-c", PRESS_CTRL_C, str(doctor.pid)).communicate()
        else:
            doctor.send_signal(signal.SIGINT)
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
