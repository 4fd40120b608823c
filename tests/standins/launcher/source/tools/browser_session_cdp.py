"""The address of a browser that the user runs."""

import json
import os
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from hermes_constants import hermes_home_key
from tools.browser_session_cloud import browser_cfg

_live_overrides = {}  # {home: address}, from /browser connect


def live_cdp_override():
    return _live_overrides.get(hermes_home_key(), "")


def set_live_cdp_override(url):
    _live_overrides.pop(hermes_home_key(), None)
    if url:
        _live_overrides[hermes_home_key()] = url


def get_cdp_override_raw():
    return live_cdp_override() or os.environ.get("BROWSER_CDP_URL") or browser_cfg("cdp_url", "")


def resolve_cdp_override(cdp_url, timeout=10):
    """The browser's WebSocket address, or `cdp_url` if it does not say."""
    parts = urlsplit(cdp_url)
    if not cdp_url or (parts.scheme.startswith("ws") and parts.path.strip("/")):
        return cdp_url
    address = f"{parts.scheme.replace('ws', 'http')}://{parts.netloc}/json/version"
    try:
        with build_opener(ProxyHandler({})).open(address, timeout=timeout) as reply:
            return json.load(reply)["webSocketDebuggerUrl"]
    except (OSError, ValueError, KeyError):
        return cdp_url


def get_cdp_override():
    return resolve_cdp_override(get_cdp_override_raw())
