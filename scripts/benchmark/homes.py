"""The homes that the benchmark examines."""

from __future__ import annotations

import platform
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / "target"
TOOLS = TARGET / "tools"
HERMES = str(TOOLS / "venv/bin/hermes")

Environment = dict[str, str]


@contextmanager
def healthy_home() -> Iterator[Environment]:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        cpu = "arm64" if platform.machine() == "aarch64" else "x64"
        (home / "bin").mkdir()
        (home / "bin/hermes").symlink_to(HERMES)
        (home / "bin/agent-browser").symlink_to(
            TOOLS / f"node_modules/agent-browser/bin/agent-browser-linux-{cpu}"
        )
        (home / ".hermes").mkdir()
        # With lazy installs on, `hermes doctor` would spend its time waiting for pip.
        config = "browser: {cloud_provider: local}\nsecurity: {allow_lazy_installs: false}\n"
        (home / ".hermes/config.yaml").write_text(config)
        browser = (TOOLS / "browser").read_text().strip()
        (home / ".hermes/.env").write_text(f"AGENT_BROWSER_EXECUTABLE_PATH={browser}\n")
        yield {"HOME": folder, "PATH": f"{home}/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm"}


@contextmanager
def home_with_gateway() -> Iterator[Environment]:
    """The doctor reads logs only on behalf of a running process."""
    with healthy_home() as env:
        quiet = subprocess.DEVNULL
        with subprocess.Popen([HERMES, "gateway", "run"], env=env, stdout=quiet, stderr=quiet) as gateway:
            try:
                log = Path(env["HOME"], ".hermes/logs/agent.log")
                while not (log.exists() and "Press Ctrl+C" in log.read_text()):
                    if gateway.poll() is not None:
                        raise SystemExit("the gateway did not start")
                    time.sleep(0.1)
                yield env
            finally:
                gateway.kill()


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
