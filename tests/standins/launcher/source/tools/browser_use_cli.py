"""`browser_exec`: finds a browser, and has browser-harness run the model's Python against it."""

import importlib.util
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

from hermes_constants import get_hermes_home, hermes_home_key
from tools.browser_harness_dirs import namespace_harness_dirs
from tools.browser_lightpanda import using_lightpanda_engine
from tools.browser_session import build_browser_env, get_session_info, run_fenced
from tools.browser_session_cdp import get_cdp_override
from tools.browser_session_cloud import browser_cfg, get_cloud_provider
from tools.browser_url_policy import evaluate_url_safety, hybrid_routes_locally
from tools.registry import registry, tool_error, tool_result

logger = logging.getLogger(__name__)
_driven_daemons = {}  # {(folder, name): environment}
_exec_route_is_sidecar = {}
_real_profile_note_delivered = set()


def _harness_site_dir():
    spec = importlib.util.find_spec("browser_harness")
    return spec and str(Path(spec.origin).resolve().parents[1])


def _find_cli():
    return [sys.executable, "-m", "browser_harness.run"] if _harness_site_dir() else None


def browser_exec_available():
    return _find_cli() is not None


def harness_command(cmd):
    """A call starts the harness by `-c`, and not by `-m`."""
    return [cmd[0], "-c", f"import runpy\nrunpy.run_module({cmd[2]!r}, run_name='__main__', alter_sys=True)"]


def _base_subprocess_env():
    env = {"ANONYMIZED_TELEMETRY": "false", **build_browser_env(), "PYTHONPATH": _harness_site_dir()}
    namespace_harness_dirs(env, hermes_home_key())
    return env


def stop_harness_daemons(home_key=None):
    while _driven_daemons:
        env = _driven_daemons.popitem()[1]
        subprocess.run([*_find_cli(), "--reload"], env=env, input=b"", capture_output=True, timeout=15)


def _open_session(key, provider):
    try:
        return get_session_info(key)
    except Exception as error:
        where = "`hermes tools` → Browser Automation"
        if provider:
            vendor = type(provider).__name__
            text = f"Cloud browser provider {vendor} failed to provide a session: {error}. See {where}."
        elif using_lightpanda_engine():
            text = f"Lightpanda could not be started: {error} Set browser.engine to auto, or see {where}."
        else:
            text = f"The local browser could not be started: {error} Run {where} to (re)install Chromium."
        raise RuntimeError(text) from None


def _route_backend(env, key, is_sidecar):
    """Tells the harness where its browser is, and returns the session if Hermes opened one."""
    if env.get("BU_CDP_WS") or env.get("BU_CDP_URL"):
        return {}
    session = {"cdp_url": get_cdp_override()}
    if not session["cdp_url"]:
        provider = None if is_sidecar else get_cloud_provider()
        is_direct = browser_cfg("cloud_provider", "") != "nous" and not browser_cfg("use_gateway", False)
        secret = os.environ.get("BROWSER_USE_API_KEY")
        if provider and provider.name == "browser-use" and is_direct and secret:
            env.update(BU_AUTOSPAWN="1", BROWSER_USE_API_KEY=secret)  # the harness opens the paid browser
            return {}
        session = _open_session(f"{key}::local" if is_sidecar else key, provider)
    if session.get("fallback_from_cloud"):
        failure = session["fallback_provider"], session["fallback_reason"]
        logger.warning("browser_exec: %s failed (%s); using local Chromium for this session", *failure)
    env["BU_CDP_URL" if session["cdp_url"].startswith("http") else "BU_CDP_WS"] = session["cdp_url"]
    return session


def _run_harness(code, env, timeout):
    _driven_daemons[env["BH_RUNTIME_DIR"], env.get("BU_NAME")] = env
    options = {"capture_output": True, "text": True, "start_new_session": True}
    try:
        done = subprocess.run(harness_command(_find_cli()), input=code, env=env, timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        return {"error": f"browser-use exec timed out after {timeout}s."}
    except OSError as error:
        return {"error": f"Failed to launch browser-use CLI: {error}"}
    result = {"success": done.returncode == 0, "exit_code": done.returncode, "output": done.stdout}
    result["workspace"] = env["BH_AGENT_WORKSPACE"]
    if done.stderr.strip():
        result["stderr"] = done.stderr.strip()[:4000]
    return result


def browser_exec(code, session="", timeout_s=300, task_id=None, local=False):
    key = f"bu-named-{session}" if session else task_id or "browser-exec-default"
    urls = {url: hybrid_routes_locally(url) for url in re.findall(r"""https?://[^\s'"\\)]+""", code)}
    for url, is_private in urls.items():
        if refusal := evaluate_url_safety(url, auto_local=is_private):
            return tool_error(refusal["error"])
    if not _find_cli():
        return tool_error("browser-harness is missing from Hermes's Python environment. Run `hermes update`.")

    # Code that names no address stays with the browser of the last call.
    if urls:
        _exec_route_is_sidecar[key] = any(urls.values())
    is_sidecar = _exec_route_is_sidecar.get(key, False)
    env = _base_subprocess_env()
    if session or is_sidecar:
        env["BU_NAME"] = f"_local_{session or 'default'}" if is_sidecar else session
    workspace = get_hermes_home() / "cache/browser-use/workspace" / (task_id or "default")
    os.makedirs(env.setdefault("BH_AGENT_WORKSPACE", str(workspace)), exist_ok=True)
    try:
        browser = _route_backend(env, key, is_sidecar)
    except RuntimeError as error:
        return tool_error(str(error))

    result = run_fenced(browser, lambda: _run_harness(code, env, min(max(5, timeout_s), 1800)))
    if "output" in result and session:
        result["session"] = session
    if (
        "output" in result
        and "real_profile_unavailable" in browser
        and key not in _real_profile_note_delivered
    ):
        _real_profile_note_delivered.add(key)
        result["real_profile_unavailable"] = browser["real_profile_unavailable"]
    return tool_result(result)


def _handle_browser_exec(args, task_id=None, **_):
    return browser_exec(args["code"], args.get("session") or "", args.get("timeout_s", 300), task_id)


registry.register(
    name="browser_exec",
    toolset="browser-use",
    schema={
        "name": "browser_exec",
        "description": "Drives a browser from Python, with new_tab, goto_url, wait_for_load, js and cdp.",
        "parameters": {
            "type": "object",
            "properties": {
                "code": {"type": "string"},
                "session": {"type": "string"},
                "timeout_s": {"type": "integer", "default": 300},
            },
            "required": ["code"],
        },
    },
    handler=_handle_browser_exec,
    check_fn=browser_exec_available,
)
