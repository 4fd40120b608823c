"""What only Windows has: launchers, shims, logon scripts, and the files of Notepad and PowerShell."""

import base64
import shutil
import sys
import unittest

from machine import BROWSER, IS_WINDOWS, SCRIPTS, Machine

WRITE_LOGON_SCRIPT = "from hermes_cli.gateway_windows import _write_task_script as write; write()"


@unittest.skipUnless(IS_WINDOWS, "this is not Windows")
class Windows(Machine):
    def test_a_helper_without_its_batch_file_or_its_program_is_named(self):
        self.name_browser()
        shutil.rmtree(self.npm / "node_modules")
        self.expect(self.doctor("--quick"), "fail", "helper.dangling-link")
        (self.npm / "agent-browser.cmd").unlink()
        finding = self.expect(self.doctor("--quick"), "fail", "helper.not-executable")
        self.assertIn("agent-browser.cmd is missing", finding["summary"])

    def test_the_helper_and_the_plugins_in_the_home_are_seen_without_links(self):
        self.name_browser()
        shutil.rmtree(self.npm)
        self.install_helper(self.home / "node")
        refuse = "lambda **call: {'action': 'block', 'message': 'No.'}"
        self.write(
            self.home / "plugins/no/__init__.py",
            f"def register(c): c.register_hook('pre_tool_call', {refuse})",
        )
        self.write(self.home / "plugins/no/plugin.yaml", "name: 'no'\n")
        self.configure(plugins={"enabled": ["no"]})
        before = self.files(self.home)
        report = self.doctor()
        self.expect(report, "pass", "helper.ready")
        self.expect(report, "fail", "launch.blocked-by-hook")
        self.assertEqual(self.files(self.home), before)

    def test_a_batch_launcher_and_a_utf_16_dotenv_in_lower_case_work(self):
        script = base64.b64encode(b"from hermes_cli.main import main; main()").decode()
        code = f"import base64; exec(base64.b64decode('{script}'))"
        launcher = self.write(
            self.home / "bin/hermes.cmd", f'@echo off\r\n"{sys.executable}" -I -c "{code}" %*\r\n'
        )
        self.env["PATH"] = self.env["PATH"].replace(f"{SCRIPTS};", "")
        self.write(self.home / ".env", f"agent_browser_executable_path={BROWSER}\r\n".encode("utf-16"))
        report = self.doctor("--quick")
        self.assertEqual((report["verdict"], report["hermes"]["command"]), ("pass", str(launcher)))
        self.assertEqual([setting["source"] for setting in report["settings"]][-2], ".env:1")

    def test_a_config_that_powershell_saved_is_invalid(self):
        self.write(self.home / "config.yaml", "browser: {}\r\n".encode("utf-16"))
        self.expect(self.doctor("--quick"), "fail", "backend.config-invalid")

    def test_a_browser_is_read_and_is_not_started(self):
        # This program has a version resource, and would fail if it were run from here.
        program = (SCRIPTS / "python.exe").read_bytes()
        browser = self.write(self.root / "chrome.exe", program)
        self.set_variables(AGENT_BROWSER_EXECUTABLE_PATH=browser)
        report = self.doctor("--quick")
        self.assertEqual(self.expect(report, "pass", "browser.ready")["basis"], "inferred")
        self.assertRegex(report["hermes"]["browser_version"], r"^Python 3\.")

        self.write(browser, program[: len(program) // 2])
        commands = self.expect(self.doctor("--quick"), "fail", "browser.incomplete")["remedy"]["commands"]
        self.assertRegex(commands[0], r"^& '.*hermes-browser.exe' edit '.*\.env' --set 'AGENT.*chrome.exe'$")

    def test_a_preflight_reads_the_logon_script(self):
        self.name_browser()
        self.assertEqual(self.start(sys.executable, "-c", WRITE_LOGON_SCRIPT).communicate()[0], "")
        report = self.doctor("--quick", "--preflight")
        self.assertIn(
            "Hermes_Gateway.vbs", self.expect(report, "info", "backend.restart-environment")["summary"]
        )
        self.assertEqual(report["exit"], 0)

        script = self.home / "gateway-service/Hermes_Gateway.vbs"
        script.write_text(script.read_text().replace("Scripts", "Gone"))
        self.expect(self.doctor("--quick", "--preflight"), "fail", "backend.service-broken")

    def test_the_desktop_package_is_unknown_and_its_store_is_listed(self):
        alias = self.write(self.home.parent / "Microsoft/WindowsApps/hermes.exe", b"")
        self.env["PATH"] = str(alias.parent)
        self.write(self.home / "tools/chromium-1208/chrome-win64/chrome.exe", BROWSER.read_bytes())
        shutil.copytree(self.npm / "node_modules/agent-browser", self.home / "tools/agent-browser-0.26.0")
        report = self.doctor()
        self.assertIn("desktop app", self.expect(report, "unknown", "backend.hermes-unasked")["summary"])
        self.assertEqual(self.expect(report, "pass", "helper.ready")["basis"], "inferred")
        self.assertIn("chromium-1208", str(self.findings(report, "browser.ready")))
        self.assertEqual(report["exit"], 3)
