"""Runs tests/systems in a throw-away Windows under Wine. Start it with scripts/test-windows."""

import os
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
TOOLS = REPOSITORY / "target/tools"
KIT = TOOLS / "windows"
DOCTOR = REPOSITORY / "target/x86_64-pc-windows-gnu/release/hermes-browser.exe"
CHROME = "Program Files/Google/Chrome/Application/chrome.exe"
PYTHON = "C:/venv/Scripts/python.exe"
WRITE_LAUNCHER = """
from distlib.scripts import ScriptMaker
ScriptMaker(None, r"C:\\venv\\Scripts").make("hermes = hermes_cli.main:main")
"""


class Chromium(socketserver.StreamRequestHandler):
    """The other half of chrome.c."""

    def handle(self):
        lines = takewhile(bool, (line.decode().rstrip("\n") for line in self.rfile))
        switches = [line.replace("\\", "/").replace("C:", str(self.server.drive)) for line in lines]
        switches += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [(TOOLS / "browser").read_text().strip(), *switches]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=self.connection) as browser:
            threading.Thread(target=self.hang_up_after, args=[browser], daemon=True).start()
            with suppress(OSError):
                self.rfile.read()
            browser.kill()

    def hang_up_after(self, browser):
        # Wine cannot remove these links, and Chrome for Windows makes none.
        profiles = [word.split("=", 1)[1] for word in browser.args if word.startswith("--user-data-dir=")]
        while browser.poll() is None:
            with suppress(OSError):
                for link in [link for profile in profiles for link in Path(profile).glob("Singleton*")]:
                    link.unlink()
            time.sleep(0.02)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


def wine(*command):
    """Python starts under Wine only if its output is a pipe."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(["wine", *command], **options)
    relay = threading.Thread(target=lambda: [os.write(1, line) for line in process.stdout], daemon=True)
    relay.start()
    process.wait()
    # Wine's own services may keep the pipe open.
    relay.join(1)
    if process.returncode:
        sys.exit(process.returncode)


def install(drive):
    wine("winecfg", "-v", "win10")
    system = drive / "windows/system32"
    if not (system / "bcryptprimitives.dll").exists():
        shutil.copy(KIT / "bcryptprimitives.dll", system)
    # Hermes would rely on these, and Wine's do not work.
    for program in [*system.rglob("wmic.exe"), *system.rglob("powershell.exe")]:
        program.unlink()
    (drive / CHROME).parent.mkdir(parents=True)
    shutil.copy(KIT / "chrome.exe", drive / CHROME)
    (drive / "python").symlink_to(KIT / "python")
    wine("C:/python/python.exe", "-m", "venv", "--without-pip", "C:/venv")
    (drive / "venv/Lib/site-packages").rmdir()
    (drive / "venv/Lib/site-packages").symlink_to(KIT / "packages")
    wine(PYTHON, "-c", WRITE_LAUNCHER)


def main():
    with tempfile.TemporaryDirectory() as prefix:
        host = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Chromium)
        host.drive, host.daemon_threads = Path(prefix, "drive_c"), True
        threading.Thread(target=host.serve_forever, daemon=True).start()
        os.environ.update(
            WINEPREFIX=prefix,
            WINEDEBUG="-all",
            WINEDLLOVERRIDES="mscoree=;mshtml=",
            CHROMIUM_HOST_PORT=str(host.server_address[1]),
            TEST_DOCTOR=f"Z:{DOCTOR}",
            TEST_HELPER_PACKAGE=f"Z:{TOOLS}/node_modules/agent-browser",
            TEST_BROWSER=f"C:/{CHROME}",
        )
        subprocess.run(["wineserver", "--persistent"], check=True)
        try:
            install(host.drive)
            tests = f"Z:{REPOSITORY}/tests/systems"
            wine(PYTHON, "-B", "-m", "unittest", "discover", "--verbose", "-s", tests, *sys.argv[1:])
        finally:
            subprocess.run(["wineserver", "--kill"])
            subprocess.run(["wineserver", "--wait"])


if __name__ == "__main__":
    main()
