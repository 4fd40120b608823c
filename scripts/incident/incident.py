"""The classic incident: the browser is installed after the gateway has started. Run it with scripts/demo."""

from __future__ import annotations

import argparse
import json
import os
import platform
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import picture
from standins import WAIT_SECONDS, Irc, serve_model

TARGET = Path(__file__).resolve().parents[2] / "target"
TOOLS = TARGET / "tools"


class Machine:
    """A home folder with Hermes and its helper, and with no browser yet."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.chat = Irc()
        self.env = {"HOME": str(home), "PATH": f"{home}/bin", "TMPDIR": f"{home}/tmp", "LANG": "C.UTF-8"}
        for folder in ("bin", "tmp", ".hermes"):
            (home / folder).mkdir()
        cpu = "arm64" if platform.machine() == "aarch64" else "x64"
        programs = {
            "hermes": TOOLS / "venv/bin/hermes",
            "agent-browser": TOOLS / f"node_modules/agent-browser/bin/agent-browser-linux-{cpu}",
            "hermes-browser": TARGET / "debug/hermes-browser",
        }
        for name, program in programs.items():
            (home / "bin" / name).symlink_to(program)
        self._write_settings()

    def _write_settings(self) -> None:
        config = {
            "browser": {"cloud_provider": "local"},
            "model": {
                "provider": "custom",
                "default": "scripted",
                "base_url": serve_model(),
                "context_length": 200_000,
            },
            "platform_toolsets": {"cli": ["browser"], "irc": ["browser", "file"]},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        }
        # JSON is also YAML.
        (self.home / ".hermes/config.yaml").write_text(json.dumps(config, indent=2))
        # A gateway adds /usr/bin to its PATH, and would find this machine's own browser there.
        (self.home / ".hermes/.env").write_text(
            f"PATH={self.env['PATH']}\nOPENAI_API_KEY=none-is-needed\n"
            f"IRC_SERVER=127.0.0.1\nIRC_PORT={self.chat.port}\nIRC_USE_TLS=false\nIRC_NICKNAME=bot\n"
            "IRC_CHANNEL=#demo\nIRC_HOME_CHANNEL=#demo\nIRC_ALLOWED_USERS=you\n"
        )

    def start_gateway(self) -> subprocess.Popen[bytes]:
        earlier_starts = self._count_starts()
        quiet = subprocess.DEVNULL
        gateway = subprocess.Popen(
            ["hermes", "gateway", "run"], env=self.env, cwd=self.home, stdin=quiet, stdout=quiet, stderr=quiet
        )
        self.chat.welcome_bot()
        end = time.monotonic() + WAIT_SECONDS
        while self._count_starts() == earlier_starts:
            if gateway.poll() is not None or time.monotonic() > end:
                raise SystemExit("The gateway did not start.")
            time.sleep(0.1)
        return gateway

    def _count_starts(self) -> int:
        log = self.home / ".hermes/logs/agent.log"
        return log.read_text().count("Press Ctrl+C") if log.exists() else 0

    def install_browser(self) -> None:
        real = (TOOLS / "browser").read_text().strip()
        browser = self.home / "bin/chromium"
        browser.write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin exec {shlex.quote(real)} "$@"\n')
        browser.chmod(0o755)

    def doctor(self, *flags: str) -> str:
        command = ["hermes-browser", "doctor", *flags]
        return subprocess.run(
            command, env=self.env, cwd=self.home, stdout=subprocess.PIPE, encoding="utf-8"
        ).stdout

    def end_processes(self) -> None:
        """Only what the demo has started has this home folder."""
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"HOME={self.home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    os.kill(int(process.name), signal.SIGKILL)


def step(words: str) -> None:
    print(f"\n== {words}", flush=True)


def ask_bot(machine: Machine) -> None:
    print("you: Please open the page.")
    print(f"bot: {machine.chat.ask('Please open the page.')}")


def examine(machine: Machine, expected: str, picture_file: Path | None = None) -> None:
    """Shows the doctor's report, and stops the demo unless link 5 is as expected."""
    report = machine.doctor("--color", "always" if picture_file or sys.stdout.isatty() else "never")
    print(f"$ hermes-browser\n{report}", end="", flush=True)
    if picture_file:
        picture.save(f"$ hermes-browser\n{report}", picture_file)
    status = json.loads(machine.doctor("--json"))["links"][4]["status"]
    if status != expected:
        raise SystemExit(f"The demo went wrong: link 5 is {status}, and should be {expected}.")


def stage(machine: Machine, picture_file: Path | None) -> None:
    step("A gateway starts, on a machine with no browser. Only its model and its chat are stand-ins.")
    gateway = machine.start_gateway()
    ask_bot(machine)

    step("The browser is installed.")
    # Hermes's log has whole seconds, and the order of the events should show.
    time.sleep(1)
    machine.install_browser()
    ask_bot(machine)

    step("The doctor finds out why.")
    examine(machine, "fail", picture_file)

    step("The gateway is restarted.")
    gateway.terminate()
    gateway.wait()
    gateway = machine.start_gateway()
    ask_bot(machine)
    examine(machine, "pass")
    gateway.terminate()
    gateway.wait()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="save the first report as an SVG file")
    args = parser.parse_args()
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit("The demo was stopped."))
    # The paths of the browser's sockets must be short.
    with tempfile.TemporaryDirectory(prefix="demo", dir="/tmp", ignore_cleanup_errors=True) as home:
        machine = Machine(Path(home))
        try:
            stage(machine, args.picture)
        finally:
            machine.end_processes()


if __name__ == "__main__":
    main()
