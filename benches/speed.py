"""Times the doctor and `hermes doctor` side by side on one healthy home. Run it with scripts/bench."""

from __future__ import annotations

import os
import platform
import pty
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

ROUNDS = 11
TARGET = Path(__file__).resolve().parent.parent / "target"
TOOLS = TARGET / "tools"
DOCTOR = [str(TARGET / "release/hermes-browser"), "doctor"]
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


def elapsed(command: list[str], env: Environment) -> float:
    started = time.perf_counter()
    subprocess.run(
        command, env=env, cwd=env["HOME"], check=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    return time.perf_counter() - started


def first_line(env: Environment) -> float:
    reader, terminal = pty.openpty()
    started = time.perf_counter()
    with subprocess.Popen([*DOCTOR, "--quick"], env=env, stdout=terminal, stderr=terminal):
        os.read(reader, 1)
        waited = time.perf_counter() - started
    os.close(reader)
    os.close(terminal)
    return waited


def peak_megabytes(env: Environment) -> float:
    """The high-water mark of the doctor's own process, which rusage would mix with its children's."""
    peak = 0
    with subprocess.Popen(DOCTOR, env=env, stdout=subprocess.DEVNULL) as doctor:
        while doctor.poll() is None:
            with suppress(OSError, IndexError):
                peak = int(Path(f"/proc/{doctor.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.002)
    return peak * 1024 / 1e6


def medians(*trials: Callable[[], float]) -> list[float]:
    """Takes turns, so that a slow spell hits all alike. The first round only warms the caches."""
    rounds = [[trial() for trial in trials] for _ in range(ROUNDS + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    with healthy_home() as env:
        peer, full, quick, first = medians(
            lambda: elapsed([HERMES, "doctor"], env),
            lambda: elapsed(DOCTOR, env),
            lambda: elapsed([*DOCTOR, "--quick"], env),
            lambda: first_line(env),
        )
    with home_with_gateway() as small, home_with_gateway() as large:
        fill(large)
        os.sync()
        light, heavy = medians(lambda: elapsed(DOCTOR, small), lambda: elapsed(DOCTOR, large))
        memory = peak_megabytes(large)
    rows = [
        ("Measure", "Result", "Goal"),
        ("---", "---", "---"),
        ("`hermes doctor`", f"{peer:.2f} s", ""),
        ("Full run", f"{full:.2f} s ({full / peer:.2f} times)", "1.25 times"),
        ("`--quick`", f"{quick:.2f} s ({quick / peer:.2f} times)", "0.75 times"),
        ("First line on a terminal", f"{first * 1000:.0f} ms", "100 ms"),
        ("Full run beside a gateway", f"{light:.2f} s", ""),
        ("The same with large logs and state.db", f"{heavy:.2f} s ({heavy / light - 1:+.0%})", "+20%"),
        ("The doctor's own peak memory in that run", f"{memory:.0f} MB", "30 MB"),
    ]
    for row in rows:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
