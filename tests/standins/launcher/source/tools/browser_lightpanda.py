"""Lightpanda, as a server of its own. Chromium never stands in for it."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

from hermes_constants import get_hermes_home
from tools.browser_session_cdp import resolve_cdp_override
from tools.browser_session_cloud import get_browser_engine

_servers = {}


def using_lightpanda_engine():
    return get_browser_engine() == "lightpanda"


def find_lightpanda_binary():
    folders = [os.environ.get("PATH", ""), "/usr/local/bin", "/usr/bin"]
    folders += [Path.home() / ".lightpanda", Path.home() / ".local/bin", get_hermes_home() / "bin"]
    return shutil.which("lightpanda", path=os.pathsep.join(map(str, folders)))


def launch_lightpanda(session_name, *, block_private_networks=False):
    """Returns (server, None) or (None, error)."""
    from tools.browser_session import build_browser_env

    if not (program := find_lightpanda_binary()):
        return None, "browser.engine is 'lightpanda' but no lightpanda binary was found on PATH."
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = get_hermes_home() / "cache/browser-use/lightpanda"
    (folder / "http-cache").mkdir(parents=True, exist_ok=True)
    argv = [program, "serve", "--host", "127.0.0.1", "--port", str(port)]
    usage = subprocess.run([program, "help"], capture_output=True, text=True, timeout=3)
    if "--http-cache-dir" in usage.stdout + usage.stderr:
        argv += ["--http-cache-dir", str(folder / "http-cache")]
    if block_private_networks:
        argv.append("--block-private-networks")

    log, address = folder / f"{session_name}.log", f"http://127.0.0.1:{port}"
    with log.open("w") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": errors}
        process = subprocess.Popen(argv, env=build_browser_env(), start_new_session=True, **streams)
    _servers[session_name] = process
    deadline = time.monotonic() + 10
    while process.poll() is None and time.monotonic() < deadline:
        if resolve_cdp_override(address, timeout=0.2) != address:
            return SimpleNamespace(cdp_url=address, port=port), None
        time.sleep(0.1)
    code = process.poll()
    stop_lightpanda(session_name)
    if code is None:
        return None, f"lightpanda serve did not expose {address}/json/version within 10s"
    return None, f"lightpanda serve exited with code {code} before it answered: {log.read_text()[-500:]}"


def stop_lightpanda(session_name):
    if process := _servers.pop(session_name, None):
        process.kill()
        process.wait()
