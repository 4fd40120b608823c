import pm

from hermes_cli.config import load_config


def chromium_executable():
    stored = pm.installed_package("chromium")
    return load_config()["browser"].get("executable_path") or (stored and str(stored.binary))
