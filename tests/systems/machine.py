"""A user's folders with a real Hermes in them, on whichever system runs the tests.

Run the tests with the Python of a venv that has Hermes. TEST_DOCTOR names the doctor, TEST_BROWSER a Chrome
in its usual folder, and TEST_HELPER_PACKAGE npm's agent-browser package.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from contextlib import suppress
from pathlib import Path

import psutil

IS_WINDOWS = os.name == "nt"
DOCTOR, BROWSER, PACKAGE = (
    Path(os.environ[f"TEST_{name}"]) for name in ("DOCTOR", "BROWSER", "HELPER_PACKAGE")
)
SCRIPTS = Path(sys.executable).parent
KEPT_VARIABLES = ("SYSTEM", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAM", "USERNAME", "WINE", "CHROMIUM_HOST")
PATIENCE = 240


class Machine(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(dir=None if IS_WINDOWS else "/tmp", ignore_cleanup_errors=True)
        self.root = Path(self.enterContext(folder)).resolve()
        self.addCleanup(self.end_processes)
        user, self.temp, self.npm = self.root / "a user", self.root / "t", self.root / "npm"
        self.home = user / ("AppData/Local/hermes" if IS_WINDOWS else ".hermes")
        self.temp.mkdir()
        system = [os.environ["SYSTEMROOT"] + "\\System32"] if IS_WINDOWS else ["/usr/bin", "/bin"]
        self.env = {name: value for name, value in os.environ.items() if name.startswith(KEPT_VARIABLES)}
        self.env |= dict.fromkeys(["HOME", "USERPROFILE"], str(user))
        self.env |= dict.fromkeys(["TMP", "TEMP", "TMPDIR"], str(self.temp))
        self.env |= {"LOCALAPPDATA": str(user / "AppData/Local"), "APPDATA": str(user / "AppData/Roaming")}
        self.env["PATH"] = os.pathsep.join([str(SCRIPTS), str(self.npm), *system])
        self.config = {
            "browser": {"cloud_provider": "local", "allow_private_urls": True},
            "platform_toolsets": {"cli": ["browser"], "irc": ["browser"]},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        }
        self.configure()
        self.install_helper(self.npm)

    def write(self, path, contents):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def configure(self, **sections):
        self.config |= sections
        self.write(self.home / "config.yaml", json.dumps(self.config, indent=2))

    def set_variables(self, **values):
        with (self.home / ".env").open("a") as dotenv:
            dotenv.writelines(f"{name}='{value}'\n" for name, value in values.items())

    def name_browser(self):
        self.set_variables(AGENT_BROWSER_EXECUTABLE_PATH=BROWSER)

    def install_helper(self, prefix):
        """As npm does: on Windows a batch file and a script for Git's shell, and elsewhere a link."""
        cpu = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
        name = f"agent-browser-{sys.platform}-{cpu}{'.exe' if IS_WINDOWS else ''}"
        native = self.write(
            prefix / "node_modules/agent-browser/bin" / name, (PACKAGE / "bin" / name).read_bytes()
        )
        native.chmod(0o755)
        if IS_WINDOWS:
            self.write(prefix / "agent-browser.cmd", f'@"%~dp0{native.relative_to(prefix)}" %*\r\n')
            self.write(prefix / "agent-browser", f'#!/bin/sh\nexec "{native.as_posix()}" "$@"\n')
        else:
            (prefix / "agent-browser").symlink_to(native)

    def start(self, *command, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=self.env, cwd=self.root, encoding="utf-8", **pipes | options)

    def start_hermes(self, *args):
        process = self.start(shutil.which("hermes", path=SCRIPTS), *args, errors="replace")
        threading.Thread(target=process.communicate, daemon=True).start()

    def run_doctor(self, *args):
        process = self.start(DOCTOR, *args)
        output, _ = process.communicate(timeout=2 * PATIENCE)
        return process.returncode, output

    def doctor(self, *flags):
        command = [DOCTOR, "doctor", "--json", f"--timeout={PATIENCE}", *flags]
        process = self.start(*command, stderr=subprocess.PIPE)
        output, errors = process.communicate(timeout=2 * PATIENCE)
        self.assertTrue(output.startswith("{"), output + errors)
        return {**json.loads(output), "exit": process.returncode}

    def findings(self, report, code):
        parts = [*report["links"], report["host"]]
        return [finding for part in parts for finding in part["findings"] if finding["code"] == code]

    def expect(self, report, status, code):
        found = [finding for finding in self.findings(report, code) if finding["status"] == status]
        self.assertTrue(found, f"no {status} {code} in {json.dumps(report['links'], indent=1)}")
        return found[0]

    def processes(self):
        """Everything that the tests start works in a folder of this machine."""
        table = psutil.process_iter(["cwd"])
        return [
            found for found in table if (found.info["cwd"] or "").lower().startswith(str(self.root).lower())
        ]

    def end_processes(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def files(self, folder):
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    def eventually(self, attempt):
        deadline = time.monotonic() + PATIENCE
        while not (value := attempt()):
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.2)
        return value
