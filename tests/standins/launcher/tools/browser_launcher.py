import os
import subprocess
import time
from pathlib import Path

from hermes_cli.browser_runtime import chromium_executable


def _resolve_executable():
    return chromium_executable()


def reap_orphaned_browsers():
    raise SystemExit("the doctor must not end the user's browsers")


def launch_chromium(key):
    """Returns (port, error)."""
    from tools.browser_session_cloud import chromium_args

    reap_orphaned_browsers()
    if not (executable := _resolve_executable()):
        return None, "Chromium is not installed: run `hermes pm install chromium`."
    profile = Path(os.environ["HERMES_HOME"], "cache/browser/chromium", key)
    switches = ["--remote-debugging-port=0", f"--user-data-dir={profile}", "--headless=new", *chromium_args()]
    subprocess.Popen([executable, *switches, "about:blank"], start_new_session=True)
    announcement = profile / "DevToolsActivePort"
    while not (announcement.exists() and "\n" in announcement.read_text()):
        time.sleep(0.1)
    return announcement.read_text().split()[0], None
