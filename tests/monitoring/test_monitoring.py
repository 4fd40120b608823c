"""The files in packaging/monitoring, from end to end. Start it with scripts/test-monitoring."""

import json
import platform
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request
from contextlib import suppress
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / "target/tools"
PROMETHEUS = TOOLS / "prometheus/usr/bin"
MONITORING = REPOSITORY / "packaging/monitoring"
RULES = MONITORING / "hermes-browser.rules.yml"
UNIT = "hermes-browser-metrics"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


class Contrib(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp")))
        for folder in ("bin", "metrics", "run", ".config/systemd/user"):
            (self.root / folder).mkdir(parents=True)
        cpu = "arm64" if platform.machine() == "aarch64" else "x64"
        (self.root / "bin/agent-browser").symlink_to(
            TOOLS / f"node_modules/agent-browser/bin/agent-browser-linux-{cpu}"
        )
        (self.root / "bin/hermes").symlink_to(TOOLS / "venv/bin/hermes")
        (self.root / "bin/hermes-browser").symlink_to(REPOSITORY / "target/debug/hermes-browser")
        self.name_browser(".hermes", (TOOLS / "browser").read_text().strip())
        self.name_browser(".hermes/profiles/work", "/gone/chrome")
        self.env = {
            "HOME": str(self.root),
            "XDG_RUNTIME_DIR": str(self.root / "run"),
            "PATH": "/usr/bin:/bin",
        }

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def name_browser(self, home, browser):
        self.write(f"{home}/.env", f"AGENT_BROWSER_EXECUTABLE_PATH={browser}\n")

    def start(self, *command, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return self.enterContext(subprocess.Popen(command, env=self.env, **quiet, **options))

    def eventually(self, attempt):
        deadline = time.monotonic() + 240
        while time.monotonic() < deadline:
            with suppress(OSError, subprocess.CalledProcessError):
                if value := attempt():
                    return value
            time.sleep(0.5)
        self.fail("it never happened")

    def start_timer(self):
        """The drop-ins change only the folders and the pace."""
        for kind in ("service", "timer"):
            shutil.copy(MONITORING / f"{UNIT}.{kind}", self.root / ".config/systemd/user")
        variables = f'FOLDER=%h/metrics PATH=%h/bin:/usr/bin:/bin "FLAGS=--all --home {self.root}/.hermes"'
        self.write(
            f".config/systemd/user/{UNIT}.service.d/test.conf", f"[Service]\nEnvironment={variables}\n"
        )
        pace = "[Timer]\nOnActiveSec=1\nOnUnitInactiveSec=2\nAccuracySec=1ms\n"
        self.write(f".config/systemd/user/{UNIT}.timer.d/test.conf", pace)
        self.start(REPOSITORY / "tests/standins/user-manager", stdin=subprocess.PIPE)
        command = ["systemctl", "--user", "start", f"{UNIT}.timer"]
        self.eventually(lambda: subprocess.run(command, env=self.env, check=True, capture_output=True))

    def start_prometheus(self):
        exporter, server = free_address(), free_address()
        collectors = ["--collector.disable-defaults", "--collector.textfile"]
        folder = f"--collector.textfile.directory={self.root}/metrics"
        command = [
            PROMETHEUS / "prometheus-node-exporter",
            f"--web.listen-address={exporter}",
            *collectors,
            folder,
        ]
        self.addCleanup(self.start(*command).kill)
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(self.write("rules.yml", RULES.read_text().replace("for: 20m", "for: 2s")))],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
        }
        files = [
            f"--config.file={self.write('config.yml', json.dumps(config))}",
            f"--storage.tsdb.path={self.root}/db",
        ]
        self.addCleanup(self.start(PROMETHEUS / "prometheus", f"--web.listen-address={server}", *files).kill)
        return server

    def test_a_broken_profile_raises_the_alert_until_it_is_mended(self):
        self.start_timer()
        server = self.start_prometheus()

        def firing():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://{server}/api/v1/alerts") as reply:
                alerts = json.load(reply)["data"]["alerts"]
            return [alert["labels"]["profile"] for alert in alerts if alert["state"] == "firing"]

        self.assertEqual(self.eventually(firing), ["work"])
        metrics = (self.root / "metrics/hermes-browser.prom").read_bytes()
        subprocess.run([PROMETHEUS / "promtool", "check", "metrics"], input=metrics, check=True)
        subprocess.run([PROMETHEUS / "promtool", "check", "rules", RULES], check=True)
        self.name_browser(".hermes/profiles/work", (TOOLS / "browser").read_text().strip())
        self.eventually(lambda: not firing())
