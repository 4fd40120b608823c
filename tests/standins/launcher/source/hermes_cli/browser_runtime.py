"""Which Chromium to start. PATH counts only where the package manager has no build."""

import os
import shutil

import pm
from hermes_cli.config import load_config


def _configured_executable():
    return os.path.expanduser(load_config()["browser"].get("executable_path") or "") or None


def _pm_has_no_chromium():
    return bool(pm.get_package("chromium").missing_reason(pm.current_target()))


def chromium_executable(*, allow_override=True):
    if allow_override and _configured_executable():
        return _configured_executable()
    if stored := pm.installed_package("chromium"):
        return str(stored.binary)
    if _pm_has_no_chromium():
        return shutil.which("chromium") or shutil.which("chromium-browser")
    return None


def chromium_missing_hint():
    if named := _configured_executable():
        return f"browser.executable_path is set to {named}, which is not a browser on this machine: fix it."
    if _pm_has_no_chromium():
        return "No Chromium found: pm builds none for this platform. Install the system's own package."
    return "Chromium is not installed: run `hermes pm install chromium`."
