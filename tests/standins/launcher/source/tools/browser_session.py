"""Gives each task a browser: a cloud's, the real profile's, Lightpanda or Chromium."""

import atexit
import logging
import tempfile
import uuid

from tools import browser_session_cloud as settings
from tools.bot_desktop import lease, placement, runtime
from tools.browser_launcher import launch_chromium
from tools.browser_lightpanda import launch_lightpanda, using_lightpanda_engine
from tools.browser_session_cdp import resolve_cdp_override
from tools.browser_session_lifecycle import emergency_cleanup_all_sessions, start_cleanup_thread
from tools.browser_session_real_profile import real_profile_cdp, real_profile_fallback_note
from tools.environments.local import hermes_subprocess_env

logger = logging.getLogger(__name__)
_active_sessions = {}


def build_browser_env():
    env = hermes_subprocess_env()
    env["NO_PROXY"] = env["no_proxy"] = ",".join(filter(None, [env.get("NO_PROXY"), "127.0.0.1,localhost"]))
    env["TMPDIR"] = tempfile.gettempdir() if len(tempfile.gettempdir()) <= 50 else "/tmp"
    return env


def run_fenced(session_info, fn):
    try:
        if session_info.get("features", {}).get("local"):
            lease.assert_agent_may_act()
    except lease.HumanHasControl as refusal:
        return {"success": False, "error": str(refusal), "code": "human_has_control"}
    return fn()


def _session_record(prefix, cdp_url, **features):
    name = f"{prefix}_{uuid.uuid4().hex[:10]}"
    return {"session_name": name, "cdp_url": cdp_url, "features": {"local": True, **features}}


def _create_chromium_session(cache_key):
    try:
        where = runtime.tool_placement()
    except RuntimeError as refusal:
        raise RuntimeError(f"The browser cannot run here: {refusal}") from None
    if where == placement.TERMINAL:
        raise RuntimeError("The sandbox has been started, but this stand-in has no browser to run in it.")
    shared = settings.user_data_dir()
    key = f"profile:{shared}" if shared else cache_key
    browser, error = launch_chromium(key, user_data_dir=shared or None, ephemeral=not shared)
    if error:
        raise RuntimeError(error)
    return _session_record("h", browser.cdp_url) | {"launcher_key": key, "shared_profile": bool(shared)}


def _create_lightpanda_session(cache_key):
    session = _session_record("lp", None, lightpanda=True)
    is_fenced = not settings.is_local_backend()
    server, error = launch_lightpanda(session["session_name"], block_private_networks=is_fenced)
    if error:
        raise RuntimeError(error)
    return session | {"cdp_url": server.cdp_url}


def _create_local_session(cache_key, allow_real_profile=True):
    address, error = real_profile_cdp() if allow_real_profile else (None, None)
    if address:
        return _session_record("rp", address, real_profile=True)
    session = (_create_lightpanda_session if using_lightpanda_engine() else _create_chromium_session)(
        cache_key
    )
    if error:
        logger.warning("real-profile unavailable for %s, using a fresh browser: %s", cache_key, error)
        session["real_profile_unavailable"] = real_profile_fallback_note(error)
    return session


def _create_cloud_session_or_fallback(cache_key, provider):
    vendor = type(provider).__name__
    try:
        session = provider.create_session(cache_key)
        return session | {"cdp_url": resolve_cdp_override(session["cdp_url"])}
    except Exception as error:
        reason = str(error)
    failure = f"Cloud provider {vendor} failed ({reason})"
    logger.warning("%s; falling back to local Chromium for %s", failure, cache_key)
    try:
        session = _create_local_session(cache_key)
    except Exception as error:
        raise RuntimeError(f"{failure} and local fallback also failed ({error})") from None
    return session | {"fallback_from_cloud": True, "fallback_reason": reason, "fallback_provider": vendor}


def get_session_info(cache_key):
    start_cleanup_thread()
    if cache_key not in _active_sessions:
        if cache_key.endswith("::local"):
            session = _create_local_session(cache_key, allow_real_profile=False)
        elif provider := settings.get_cloud_provider():
            session = _create_cloud_session_or_fallback(cache_key, provider)
        else:
            session = _create_local_session(cache_key)
        _active_sessions[cache_key] = session
    return _active_sessions[cache_key]


atexit.register(emergency_cleanup_all_sessions)
