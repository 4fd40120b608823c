"""Times the doctor and `hermes doctor` in turns on healthy homes. Run it with scripts/bench."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import pty
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from homes import (
    HERMES,
    TARGET,
    Environment,
    add_blocklist,
    add_fault,
    add_profiles,
    fill,
    healthy_home,
    home_in_container,
    home_with_gateway,
)

RELEASE_BUILD = TARGET / "release/hermes-browser"

# A variable, its value, and the words with which the report must name it.
FAULTS = [
    ("SITE_MODE", "strict", "SITE_MODE"),
    ("AGENT_BROWSER_ARGS", "--lang=de,--version", "--version"),
    ("AGENT_BROWSER_STATE", "/gone/state.json", "AGENT_BROWSER_STATE"),
]

Rows = list[tuple[str, str, str]]


@dataclass
class Bench:
    program: str
    rounds: int

    def doctor(self, *flags: str) -> list[str]:
        return [self.program, "doctor", *flags]

    def medians(self, *trials: Callable[[], float]) -> list[float]:
        """Takes turns, so that a slow spell hits all alike. The first round only warms the caches."""
        rounds = [[trial() for trial in trials] for _ in range(self.rounds + 1)][1:]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]


class Page(BaseHTTPRequestHandler):
    """Its script draws the article, as that of a web app does."""

    def do_GET(self) -> None:
        script = (
            "<script>app.innerHTML = '<p>Tea is a drink that is made from leaves.</p>'.repeat(50)</script>"
        )
        page = f"<h1>Teapot</h1><main id=app></main>{script}"
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{page}".encode())

    def log_message(self, *_: object) -> None:
        pass


def floor(env: Environment, url: str) -> float:
    """Until the page is there. Hermes's clean-up afterwards is not counted."""
    command = [sys.executable, str(Path(__file__).with_name("floor.py")), url]
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, cwd=env["HOME"], stdout=subprocess.PIPE) as hermes:
        if not (hermes.stdout and hermes.stdout.readline()):
            raise SystemExit("Hermes loaded no page")
        return time.perf_counter() - started


def elapsed(command: list[str], env: Environment) -> float:
    started = time.perf_counter()
    subprocess.run(
        command, env=env, cwd=env["HOME"], check=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    return time.perf_counter() - started


def first_line(command: list[str], env: Environment) -> float:
    reader, terminal = pty.openpty()
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=terminal, stderr=terminal):
        os.read(reader, 1)
        waited = time.perf_counter() - started
    os.close(reader)
    os.close(terminal)
    return waited


def peak_megabytes(command: list[str], env: Environment) -> float:
    """The high-water mark of the doctor's own process, which rusage would mix with its children's."""
    peak = 0
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as doctor:
        while doctor.poll() is None:
            with suppress(OSError, IndexError):
                peak = int(Path(f"/proc/{doctor.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.002)
    return peak * 1024 / 1e6


def compared(seconds: float, other: float) -> str:
    return f"{seconds:.2f} s ({seconds / other:.2f} times)"


def one_profile(bench: Bench) -> Rows:
    with healthy_home() as env, ThreadingHTTPServer(("127.0.0.1", 0), Page) as page:
        threading.Thread(target=page.serve_forever, daemon=True).start()
        peer, full, least, quick, first = bench.medians(
            lambda: elapsed([HERMES, "doctor"], env),
            lambda: elapsed(bench.doctor(), env),
            lambda: floor(env, f"http://127.0.0.1:{page.server_port}/"),
            lambda: elapsed(bench.doctor("--quick"), env),
            lambda: first_line(bench.doctor("--quick"), env),
        )
        page.shutdown()
    return [
        ("`hermes doctor`", f"{peer:.2f} s", ""),
        ("A full run", compared(full, peer), "0.85 times"),
        ("The floor, and a full run against it", f"{least:.2f} s ({full / least - 1:+.0%})", "+5%"),
        ("`--quick`", compared(quick, peer), ""),
        ("The first line on a terminal", f"{first * 1000:.0f} ms", ""),
    ]


def pages(bench: Bench) -> Rows:
    with healthy_home() as env, ThreadingHTTPServer(("127.0.0.1", 0), Page) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{site.server_port}/{number}" for number in range(5)]
        plain, one, five = bench.medians(
            lambda: elapsed(bench.doctor(), env),
            lambda: elapsed([bench.program, "page", urls[0]], env),
            lambda: elapsed([bench.program, "page", *urls], env),
        )
        site.shutdown()
    return [
        ("`page` on a page with a script, against a plain run", compared(one, plain), "2 times"),
        ("Each further address, against a plain run", compared((five - one) / 4, plain), "1 time"),
    ]


def beside_a_gateway(bench: Bench) -> Rows:
    with home_with_gateway() as env:
        peer, full = bench.medians(
            lambda: elapsed([HERMES, "doctor"], env),
            lambda: elapsed(bench.doctor(), env),
        )
    return [("A full run beside a gateway with a service's environment", compared(full, peer), "0.95 times")]


def container(bench: Bench) -> Rows:
    """The run inside is timed inside, so all that the engine costs counts for the host."""

    def inside(env: Environment) -> float:
        timed = "import subprocess, time; at = time.time(); subprocess.run('hermes-browser', check=True)"
        command = ["podman", "exec", "hermes", sys.executable, "-c", f"{timed}; print(time.time() - at)"]
        return float(subprocess.check_output(command, env=env).splitlines()[-1])

    with home_in_container(bench.program) as env:
        within, from_host = bench.medians(lambda: inside(env), lambda: elapsed(bench.doctor(), env))
    return [("What a run from a container's host adds to one inside", f"{from_host - within:.2f} s", "1.5 s")]


def large_home(bench: Bench) -> Rows:
    """The doctor reads logs only on behalf of a running process, so both homes have a gateway."""
    with home_with_gateway() as small, home_with_gateway() as large:
        fill(large)
        os.sync()
        light, heavy = bench.medians(
            lambda: elapsed(bench.doctor(), small),
            lambda: elapsed(bench.doctor(), large),
        )
        memory = peak_megabytes(bench.doctor(), large)
    return [
        ("The large home, against a small one", f"{heavy:.2f} s ({heavy / light - 1:+.0%})", "+15%"),
        ("The doctor's own peak memory in that run", f"{memory:.0f} MB", "30 MB"),
    ]


def many(bench: Bench) -> Rows:
    with healthy_home() as env:
        add_profiles(env, 9)
        report = subprocess.run(bench.doctor("--json"), env=env, check=True, capture_output=True).stdout
        reports = [Path(env["HOME"], f"{number}.json") for number in range(1000)]
        for path in reports:
            path.write_bytes(report)
        one, ten, shown = bench.medians(
            lambda: elapsed(bench.doctor(), env),
            lambda: elapsed(bench.doctor("--all", "--home", f"{env['HOME']}/.hermes"), env),
            lambda: elapsed([bench.program, "show", *map(str, reports)], env),
        )
    return [
        ("`--all` with ten profiles, against one", compared(ten, one), "3 times"),
        ("`show` on 1,000 reports", f"{shown:.2f} s", "1 s"),
    ]


def ticket_cost(bench: Bench, domains: int) -> float:
    """What `--report` adds to a run. Hermes's own time to read the blocklist is in both."""
    with healthy_home() as env:
        add_blocklist(env, domains)
        plain, with_ticket = bench.medians(
            lambda: elapsed(bench.doctor("--quick"), env),
            lambda: elapsed(bench.doctor("--quick", "--report", "ticket.md"), env),
        )
    return with_ticket - plain


def ticket(bench: Bench) -> Rows:
    half, whole = ticket_cost(bench, 50_000), ticket_cost(bench, 100_000)
    return [
        ("What `--report` adds with a blocklist of 100,000 domains", f"{whole:.2f} s", "2 s"),
        ("The same with 50,000", f"{half:.2f} s", "half of that"),
    ]


def search(bench: Bench) -> Rows:
    """The faults take turns: a variable that nobody would suspect, a switch, and a helper's option."""
    faults = itertools.cycle(FAULTS)

    def find_cause() -> float:
        name, value, culprit = next(faults)
        with healthy_home() as env:
            add_fault(env, name, value)
            started = time.perf_counter()
            done = subprocess.run(bench.doctor("--json"), env=env, cwd=env["HOME"], capture_output=True)
            seconds = time.perf_counter() - started
        if f"because of {culprit}" not in json.loads(done.stdout)["summary"]:
            raise SystemExit(f"the doctor did not find {culprit}")
        return seconds

    times = [find_cause() for _ in range(bench.rounds + 1)]
    return [
        ("A run that finds one cause among 55 differences", f"{statistics.median(times):.1f} s", "25 s"),
        ("The slowest of those runs", f"{max(times):.1f} s", "60 s"),
    ]


def plugin(bench: Bench) -> Rows:
    """Each round is a new Hermes. The first only writes the bytecode."""
    with healthy_home() as env:
        elapsed([bench.program, "plugin", "install", "--yes"], env)
        command = [sys.executable, str(Path(__file__).with_name("plugin_cost.py"))]
        outputs = [
            subprocess.check_output(command, env=env, cwd=env["HOME"]) for _ in range(bench.rounds + 1)
        ]
    rounds = [json.loads(output.splitlines()[-1]) for output in outputs[1:]]
    start, turn, first = (
        f"{statistics.median(column) * 1000:.2f} ms" for column in zip(*rounds, strict=True)
    )
    return [
        ("The plugin's part of Hermes's start", start, "20 ms"),
        ("Its part of a healthy turn", turn, "2 ms"),
        ("The same for a conversation's first turn, with a full record", first, "2 ms"),
    ]


SCENARIOS = {
    "alone": one_profile,
    "gateway": beside_a_gateway,
    "page": pages,
    "container": container,
    "large": large_home,
    "many": many,
    "search": search,
    "ticket": ticket,
    "plugin": plugin,
}


def main() -> None:
    names = ", ".join(SCENARIOS)
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{names}; all if none is named")
    parser.add_argument("--program", type=Path, default=RELEASE_BUILD, help="the doctor to time")
    parser.add_argument("--rounds", type=int, default=11, help="how many times to run each command")
    args = parser.parse_args()
    if not set(args.scenarios) <= set(SCENARIOS):
        parser.error(f"the scenarios are {names}")
    if args.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not args.program.is_file():
        parser.error(f"there is no program at {args.program}")

    bench = Bench(str(args.program.resolve()), args.rounds)
    print("| Measure | Result | Goal |\n| --- | --- | --- |")
    for name in args.scenarios or SCENARIOS:
        for row in SCENARIOS[name](bench):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
