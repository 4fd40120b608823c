"""Runs the user's default browser on a copy of their profile."""

import shutil
import subprocess
from pathlib import Path

from hermes_constants import get_hermes_home, hermes_home_key
from tools.browser_launcher import launch_chromium
from tools.browser_lightpanda import using_lightpanda_engine
from tools.browser_session_cloud import use_real_profile


def real_profile_fallback_note(err):
    return f"{err} Using a fresh browser without the user's logins for this session instead."


def _default_browser():
    try:
        return subprocess.check_output(["xdg-settings", "get", "default-web-browser"], text=True)
    except (OSError, subprocess.SubprocessError):
        return ""


def real_profile_cdp():
    """Returns (address, error). Both are None if the setting is off, and then the copies are deleted."""
    copies = get_hermes_home() / "browser-profile"
    if not use_real_profile():
        shutil.rmtree(copies, ignore_errors=True)
        return None, None
    but = "browser.use_real_profile is on, but"
    if using_lightpanda_engine():
        return None, f"{but} browser.engine is set to 'lightpanda', which cannot load a Chromium profile."
    if "chromium" not in _default_browser():
        return None, f"{but} your default browser is not a supported Chromium browser."
    if not (program := shutil.which("chromium")):
        return None, f"{but} the real browser binary for 'chromium' could not be found."
    copy = copies / "chromium"
    try:
        if not copy.exists():
            shutil.copytree(
                Path.home() / ".config/chromium", copy, ignore=shutil.ignore_patterns("Singleton*")
            )
    except OSError as error:
        return None, f"{but} the profile could not be copied: {error}"
    key = f"hermes-real-profile@{hermes_home_key()}"
    browser, error = launch_chromium(
        key, executable=program, user_data_dir=str(copy), ephemeral=False, sandbox_bypass=False
    )
    if error:
        return None, f"{but} the real-profile browser failed to start: {error}"
    return browser.cdp_url, None
