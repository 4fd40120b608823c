"""Starts, shares, stops and reaps Chromium."""

import contextlib
import json
import logging
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pm
import psutil
from hermes_cli.browser_runtime import chromium_executable, chromium_missing_hint
from hermes_constants import get_hermes_home
from tools import browser_session_cloud as settings
from tools.browser_session_cdp import resolve_cdp_override

logger = logging.getLogger(__name__)
_browsers = {}
_autoinstall_attempted = False


def _read(path):
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def apparmor_restricts_unprivileged_userns():
    return _read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").strip() == "1"


def running_in_docker():
    return os.path.exists("/.dockerenv") or "docker" in _read("/proc/1/cgroup")


def needs_chromium_sandbox_bypass():
    return os.geteuid() == 0 or running_in_docker() or apparmor_restricts_unprivileged_userns()


def _resolve_executable():
    chosen = chromium_executable()
    return chosen and (chosen if os.path.isfile(chosen) else shutil.which(chosen))


def _maybe_autoinstall_chromium():
    global _autoinstall_attempted
    is_ruled_out = _autoinstall_attempted or running_in_docker() or settings.executable_path()
    _autoinstall_attempted = True
    if not is_ruled_out and pm.lazy_installs_allowed():
        try:
            pm.ensure("chromium")
        except (pm.InstallError, OSError) as error:
            logger.warning("browser: Chromium auto-install failed: %s", error)
    return False


def chromium_ready():
    if _resolve_executable() or _maybe_autoinstall_chromium():
        return True, ""
    return False, chromium_missing_hint()


def build_chromium_argv(executable, user_data_dir, *, packaged, headed, sandbox_bypass, extra_args=()):
    argv = [executable, "--remote-debugging-port=0", f"--user-data-dir={user_data_dir}"]
    argv += ["--no-first-run", "--no-default-browser-check"]
    unwanted = ("background-networking", "component-update", "default-apps", "sync", "features=Translate")
    argv += [f"--disable-{name}" for name in unwanted]
    if packaged:
        argv.append("--password-store=basic")
    if not headed:
        argv.append("--headless=new")
    if sandbox_bypass and needs_chromium_sandbox_bypass():
        argv += ["--no-sandbox", "--disable-dev-shm-usage"]
    return [*argv, *extra_args, *settings.chromium_args(), "about:blank"]


def _announced_address(profile):
    lines = _read(Path(profile, "DevToolsActivePort")).split()
    return f"ws://127.0.0.1:{lines[0]}{lines[1]}" if len(lines) == 2 else None


def _uses_profile(pid, profile):
    # Chromium joins its arguments with spaces as it starts.
    return f"--user-data-dir={profile} " in _read(f"/proc/{pid}/cmdline").replace("\0", " ")


def _live_local_holder(profile):
    with contextlib.suppress(OSError, ValueError):
        pid = int(os.readlink(Path(profile, "SingletonLock")).rpartition("-")[2])
        return pid if _uses_profile(pid, os.path.realpath(profile)) or _uses_profile(pid, profile) else None


def _attach_local(profile, pid):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        address = _announced_address(profile)
        if address and resolve_cdp_override(address.split("/devtools")[0], timeout=2) == address:
            return SimpleNamespace(pid=pid, cdp_url=address, owned=False), None
        time.sleep(0.25)
    return None, (
        f"The browser profile {profile} is in use by Chromium pid {pid}, which is not responding on its "
        "DevTools endpoint. Try again once it responds, or stop it."
    )


def _records_dir(ephemeral):
    """A shared profile's records belong to the user, and are outside Hermes's home."""
    if ephemeral:
        return get_hermes_home() / "cache/browser/chromium-records"
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    locks = os.environ.get("HERMES_GATEWAY_LOCK_DIR") or state / "hermes/gateway-locks"
    return Path(locks, "browser-shared-profiles")


def _wait_for_devtools(process, profile):
    deadline = time.monotonic() + max(120, settings.command_timeout())
    while not (address := _announced_address(profile)):
        if process.poll() is not None:
            log = _read(Path(profile, "hermes-chromium.log"))[-1500:].strip()
            error = f"Chromium exited with code {process.returncode} during startup."
            if "sandbox" in log.lower():
                error += " Chromium's sandbox could not start; add --no-sandbox to browser.chromium_args."
            return None, f"{error}\n{log}"
        if time.monotonic() > deadline:
            return None, "Chromium did not expose a DevTools endpoint in time."
        time.sleep(0.1)
    return address, None


def launch_chromium(key, *, executable=None, user_data_dir=None, ephemeral=True, sandbox_bypass=True):
    """Returns (browser, None) or (None, error)."""
    from tools.browser_session import build_browser_env

    if key in _browsers:
        return _browsers[key], None
    packaged = executable is None
    if packaged:
        is_ready, hint = chromium_ready()
        if not is_ready:
            return None, hint
        executable = _resolve_executable()
    if user_data_dir and (holder := _live_local_holder(user_data_dir)):
        return _attach_local(user_data_dir, holder)

    folder = Path(user_data_dir or get_hermes_home() / "cache/browser/chromium")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        profile = user_data_dir or tempfile.mkdtemp(dir=folder)
        Path(profile, "DevToolsActivePort").unlink(missing_ok=True)
        _records_dir(ephemeral).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        return None, f"Could not create the browser profile directory {folder}: {error}"

    env = build_browser_env()
    headed = settings.is_headed_mode() and bool(env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"))
    argv = build_chromium_argv(
        executable, profile, packaged=packaged, headed=headed, sandbox_bypass=sandbox_bypass
    )
    try:
        with open(Path(profile, "hermes-chromium.log"), "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(argv, env=env, start_new_session=True, **streams)
    except OSError as error:
        return None, f"Failed to launch Chromium ({executable}): {error}"

    record = _records_dir(ephemeral) / f"{process.pid}.json"
    facts = {"owner_pid": os.getpid(), "pid": process.pid, "user_data_dir": profile, "ephemeral": ephemeral}
    record.write_text(json.dumps(facts))
    address, error = _wait_for_devtools(process, profile)
    if error:
        _end_recorded(record)
        return None, error
    logger.info("browser: launched Chromium pid %s for %s", process.pid, key)
    _browsers[key] = SimpleNamespace(pid=process.pid, cdp_url=address, owned=True, record=record)
    return _browsers[key], None


def _end_recorded(record):
    facts = json.loads(record.read_text())
    if _uses_profile(facts["pid"], facts["user_data_dir"]):
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(facts["pid"])
            process.terminate()
            process.wait(5)
    record.unlink()
    if facts["ephemeral"]:
        shutil.rmtree(facts["user_data_dir"], ignore_errors=True)


def stop_browser(key):
    if browser := _browsers.pop(key, None):
        _end_recorded(browser.record)


def stop_all_browsers():
    for key in list(_browsers):
        stop_browser(key)


def reap_orphaned_browsers(homes=()):
    """Ends the browsers whose Hermes is gone."""
    records = [*_records_dir(True).glob("*.json"), *_records_dir(False).glob("*.json")]
    orphans = [path for path in records if not psutil.pid_exists(json.loads(path.read_text())["owner_pid"])]
    for record in orphans:
        _end_recorded(record)
    return len(orphans)
