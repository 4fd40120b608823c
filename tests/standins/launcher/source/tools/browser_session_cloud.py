"""The browser's settings and its cloud vendor. Some answers are kept until the process ends."""

import os

from agent.browser_registry import get_provider
from hermes_cli.config import _expand_env_vars, read_raw_config
from hermes_constants import get_hermes_home, get_hermes_home_override, hermes_home_key
from utils import is_truthy_value

_memo_slots = {}  # {name: {home: value}}
_cached_providers = {}  # {(home, generation of the plugins): vendor or None}


def browser_section():
    return _expand_env_vars(read_raw_config()).get("browser") or {}


def browser_cfg(key, default, parse=lambda value: value):
    value = browser_section().get(key)
    return default if value is None else parse(value)


def _memo(name, compute):
    if get_hermes_home_override():
        return compute()
    slot = _memo_slots.setdefault(name, {})
    if hermes_home_key() not in slot:
        slot[hermes_home_key()] = compute()
    return slot[hermes_home_key()]


def reset_caches(home_key=None):
    _memo_slots.clear()
    _cached_providers.clear()


def command_timeout():
    return _memo("command_timeout", lambda: max(5, browser_cfg("command_timeout", 30, int)))


def get_browser_engine():
    return _memo("engine", lambda: "lightpanda" if browser_cfg("engine", "") == "lightpanda" else "auto")


def is_headed_mode():
    return _memo("headed", lambda: browser_cfg("headed", False, is_truthy_value))


def auto_local_for_private_urls():
    return _memo("auto_local", lambda: browser_cfg("auto_local_for_private_urls", True, bool))


def allow_private_urls():
    return _memo("allow_private_urls", lambda: browser_cfg("allow_private_urls", False, is_truthy_value))


def use_real_profile():
    return browser_cfg("use_real_profile", False, bool)


def executable_path():
    return browser_cfg("executable_path", "")


def chromium_args():
    value = browser_cfg("chromium_args", [])
    words = value.replace("\n", ",").split(",") if isinstance(value, str) else value
    return [word.strip() for word in words if word.strip()]


def user_data_dir():
    folder = browser_cfg("user_data_dir", "")
    return folder and str(get_hermes_home() / os.path.expanduser(folder))


def _resolve_provider_uncached():
    """The vendor or None, and whether that answer is kept."""
    from hermes_cli.plugins import discover_plugins

    name = browser_cfg("cloud_provider", None)
    if name in ("local", "camofox", ""):
        return None, bool(name)
    discover_plugins()
    if name is None:
        known = filter(None, map(get_provider, ("browser-use", "browserbase")))
        vendor = next((vendor for vendor in known if vendor.is_available()), None)
    elif not (vendor := get_provider("browser-use" if name == "nous" else name)):
        raise ValueError(f"browser is set to '{name}', but no registered browser plugin has that name")
    return vendor, vendor is not None


def get_cloud_provider():
    key = hermes_home_key(), (0, 0)
    if key in _cached_providers:
        return _cached_providers[key]
    vendor, is_kept = _resolve_provider_uncached()
    if is_kept:
        _cached_providers[key] = vendor
    return vendor


def is_local_backend():
    from tools.browser_session_cdp import get_cdp_override_raw

    is_elsewhere = get_cdp_override_raw() or get_cloud_provider()
    return not is_elsewhere and os.environ.get("TERMINAL_ENV", "") in ("", "local")


def browser_backend_name(local_engine=None):
    from tools.browser_session_cdp import get_cdp_override_raw

    if get_cdp_override_raw():
        return "cdp"
    vendor = get_cloud_provider()
    return local_engine or (vendor.name if vendor else get_browser_engine().replace("auto", "local"))
