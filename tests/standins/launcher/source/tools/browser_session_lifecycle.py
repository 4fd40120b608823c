"""Closes sessions. Orphans are reaped at the first session and at exit."""

import functools
import threading

from tools.browser_launcher import reap_orphaned_browsers, stop_all_browsers, stop_browser
from tools.browser_lightpanda import stop_lightpanda
from tools.browser_session_cloud import get_cloud_provider, reset_caches


def reap_orphaned_browser_sessions():
    return reap_orphaned_browsers()


@functools.cache
def start_cleanup_thread():
    threading.Thread(target=reap_orphaned_browser_sessions, daemon=True, name="browser-cleanup").start()


def cleanup_single_session(cache_key):
    from tools.browser_session import _active_sessions

    session = _active_sessions.pop(cache_key, {})
    if session.get("bb_session_id"):
        get_cloud_provider().close_session(session["bb_session_id"])
    stop_lightpanda(session.get("session_name"))
    key = session.get("launcher_key")
    if all(other.get("launcher_key") != key for other in _active_sessions.values()):
        stop_browser(key)


def cleanup_browser(task_id=None):
    cleanup_single_session(task_id)
    cleanup_single_session(f"{task_id}::local")


def cleanup_all_browsers():
    from tools.browser_session import _active_sessions
    from tools.browser_use_cli import stop_harness_daemons

    for key in list(_active_sessions):
        cleanup_single_session(key)
    stop_harness_daemons()
    stop_all_browsers()
    reset_caches()


def emergency_cleanup_all_sessions():
    cleanup_all_browsers()
    reap_orphaned_browser_sessions()
