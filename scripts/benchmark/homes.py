"""The homes that the benchmark examines."""

from __future__ import annotations

import getpass
import json
import os
import platform
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / "target"
TOOLS = TARGET / "tools"
VENV = (TOOLS / "venv").resolve()
HERMES = str(VENV / "bin/hermes")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Environment = dict[str, str]


@contextmanager
def healthy_home() -> Iterator[Environment]:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        cpu = "arm64" if platform.machine() == "aarch64" else "x64"
        (home / ".local/bin").mkdir(parents=True)
        (home / ".local/bin/hermes").symlink_to(HERMES)
        (home / ".local/bin/agent-browser").symlink_to(
            TOOLS / f"node_modules/agent-browser/bin/agent-browser-linux-{cpu}"
        )
        (home / ".hermes").mkdir()
        # With lazy installs on, `hermes doctor` would spend its time waiting for pip.
        config = "browser: {cloud_provider: local}\nsecurity: {allow_lazy_installs: false}\n"
        (home / ".hermes/config.yaml").write_text(config)
        browser = (TOOLS / "browser").read_text().strip()
        (home / ".hermes/.env").write_text(f"AGENT_BROWSER_EXECUTABLE_PATH={browser}\n")
        (home / "run").mkdir(mode=0o700)
        yield shell_environment(home)


def login_environment(home: Path) -> Environment:
    """What a user's shell and that user's services both have."""
    return {
        "HOME": str(home),
        "USER": getpass.getuser(),
        "LOGNAME": getpass.getuser(),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "XDG_RUNTIME_DIR": f"{home}/run",
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/run/bus",
    }


def shell_environment(home: Path) -> Environment:
    """That of a login over SSH."""
    return login_environment(home) | {
        "PATH": f"{home}/.local/bin:/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games",
        "PWD": str(home),
        "OLDPWD": "/",
        "SHLVL": "1",
        "TERM": "xterm-256color",
        "EDITOR": "vi",
        "LS_COLORS": "di=01;34:ln=01;36",
        "LESSOPEN": "| /usr/bin/lesspipe %s",
        "MOTD_SHOWN": "pam",
        "SSH_CLIENT": "192.0.2.7 50522 22",
        "SSH_CONNECTION": "192.0.2.7 50522 192.0.2.1 22",
        "SSH_TTY": "/dev/pts/0",
        "XDG_SESSION_CLASS": "user",
        "XDG_SESSION_ID": "12",
        "XDG_SESSION_TYPE": "tty",
    }


def service_environment(home: Path) -> Environment:
    """The three variables of the user unit that Hermes writes, and those that systemd adds."""
    return login_environment(home) | {
        "PATH": f"{VENV}/bin:{home}/.local/bin:{SYSTEM_PATH}",
        "VIRTUAL_ENV": str(VENV),
        "HERMES_HOME": f"{home}/.hermes",
        "INVOCATION_ID": "6d1f0c2b9a7e4c53b8e2f4a1d07c3e95",
        "JOURNAL_STREAM": "8:31245",
        "MANAGERPID": str(os.getpid()),
    }


@contextmanager
def home_with_gateway() -> Iterator[Environment]:
    """Starts a gateway as its unit would, and gives the environment of a shell beside it."""
    with healthy_home() as env:
        home = Path(env["HOME"])
        with subprocess.Popen(
            [VENV / "bin/python", "-m", "hermes_cli.main", "gateway", "run"],
            env=service_environment(home),
            cwd=home / ".hermes",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as gateway:
            try:
                wait_for_gateway(home, lambda: gateway.poll() is None)
                yield env
            finally:
                gateway.kill()


@contextmanager
def home_in_container(doctor: str) -> Iterator[Environment]:
    """Starts a gateway in a Podman container that also has the doctor, and gives a shell on its host."""
    with healthy_home() as env:
        home = Path(env["HOME"])
        (home / "image").mkdir()
        (home / ".local/bin").rename(home / "image/bin")
        shutil.copy(doctor, home / "image/bin/hermes-browser")
        start = [str(TARGET.parent / "tests/standins/container"), "hermes", "--env=HERMES_HOME=/opt/data"]
        subprocess.run([*start, "--", "hermes", "gateway", "run"], env=env, check=True, capture_output=True)
        try:
            wait_for_gateway(home, lambda: True)
            yield env | {"PATH": f"{home}/engine", "CONTAINERS_STORAGE_CONF": f"{home}/engine/storage.conf"}
        finally:
            subprocess.run(
                [home / "engine/podman", "rm", "--force", "--time=0", "hermes"], capture_output=True
            )


def wait_for_gateway(home: Path, is_alive: Callable[[], bool]) -> None:
    log, end = home / ".hermes/logs/agent.log", time.monotonic() + 120
    while not (log.exists() and "Press Ctrl+C" in log.read_text()):
        if not is_alive() or time.monotonic() > end:
            raise SystemExit("the gateway did not start")
        time.sleep(0.1)


def fill(env: Environment) -> None:
    """Adds 200 MB of logs from the gateway's lifetime, 100,000 conversations and a million messages."""
    home = Path(env["HOME"], ".hermes")
    stamp = time.strftime("%Y-%m-%d %H:%M:%S,000")
    turn = (
        f"{stamp} INFO [s] agent.turn_context: conversation turn: session=s model=m platform=irc msg='hi'\n"
    )
    turn += f"{stamp} WARNING tools.registry: check_fn _browser_cdp_check returned False; dependent tools\n"
    turn += f"{stamp} INFO [s] agent.conversation_loop: API call #1: model=m in=1 out=1 latency=0.4s\n" * 10
    for suffix in ("", ".1", ".2", ".3"):
        with (home / f"logs/agent.log{suffix}").open("a") as log:
            log.write(turn * (50_000_000 // len(turn)))
    now = time.time()
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        # Full-text indexing would take minutes, and the doctor does not read that index.
        for (trigger,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            db.execute(f"DROP TRIGGER {trigger}")
        sessions = ((f"s{n}", now - n) for n in range(100_000))
        db.executemany("INSERT INTO sessions (id, source, started_at) VALUES (?, 'irc', ?)", sessions)
        messages = (
            (f"s{n // 10}", "user" if n % 2 else "assistant", "word " * 40, now) for n in range(1_000_000)
        )
        db.executemany(
            "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)", messages
        )
        add_browser_calls(db, now)


def add_browser_calls(db: sqlite3.Connection, now: float) -> None:
    """The latest task: 500 calls, each with a page as long as Hermes lets a snapshot be."""
    insert = (
        "INSERT INTO messages (session_id, role, tool_calls, tool_name, tool_call_id, content, timestamp)"
        " VALUES ('s0', ?, ?, ?, ?, ?, ?)"
    )
    result = json.dumps({"success": True, "snapshot": "word " * 3000})
    for number in range(500):
        call = {"id": f"c{number}", "function": {"arguments": json.dumps({"url": "https://example.com/"})}}
        db.execute(insert, ("assistant", json.dumps([call]), None, None, "", now))
        db.execute(insert, ("tool", None, "browser_navigate", call["id"], result, now))


def add_fault(env: Environment, name: str, value: str) -> None:
    """With the shell's variables and the config's keys, there are then 55 settings."""
    home = Path(env["HOME"])
    browser = home / ".local/bin/chromium"
    real = (TOOLS / "browser").read_text().strip()
    browser.write_text(
        f'#!/bin/sh\n[ -z "$SITE_MODE" ] || [ "$1" = --version ] || exit 9\nexec {real} "$@"\n'
    )
    browser.chmod(0o755)
    lines = [f"AGENT_BROWSER_EXECUTABLE_PATH={browser}", "AGENT_BROWSER_COLOR_SCHEME=dark", f"{name}={value}"]
    config_keys, kept_variables = 2, len(["HOME", "PATH"])
    others = 55 - len(lines) - config_keys - (len(env) - kept_variables)
    lines += [f"{('PROJECT', 'TEAM')[number % 2]}_{number}=1" for number in range(others)]
    (home / ".hermes/.env").write_text("\n".join(lines) + "\n")


def add_profiles(env: Environment, count: int) -> None:
    """Each has the same browser settings, and a model and a bot of its own."""
    home = Path(env["HOME"], ".hermes")
    for number in range(count):
        profile = home / f"profiles/p{number}"
        profile.mkdir(parents=True)
        additions = {
            "config.yaml": f"model: {{default: m{number}}}",
            ".env": f"DISCORD_BOT_TOKEN=token-{number}",
        }
        for name, line in additions.items():
            (profile / name).write_text(f"{(home / name).read_text()}{line}\n")


def add_blocklist(env: Environment, count: int) -> None:
    """A website blocklist with so many domains, as a public list has."""
    config = Path(env["HOME"], ".hermes/config.yaml")
    blocklist = {"enabled": True, "domains": [f"ads{n}.example{n}.test" for n in range(count)]}
    security = json.dumps({"allow_lazy_installs": False, "website_blocklist": blocklist})
    config.write_text(f"browser: {{cloud_provider: local}}\nsecurity: {security}\n")
