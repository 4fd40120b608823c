import os

from hermes_cli.config import load_config


def get_cdp_override_raw():
    return os.environ.get("BROWSER_CDP_URL") or load_config()["browser"].get("cdp_url", "")
