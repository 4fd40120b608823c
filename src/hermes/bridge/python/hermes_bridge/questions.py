"""What a fresh Hermes decides about its browser. A question that fails costs only its own answer."""

from __future__ import annotations

import importlib.metadata
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import hooks
from .channel import Json, describe_error
from .release import Release, call_with, module, optional_module, read_text

# The variables that Hermes takes from a served profile's own scope.
_SCOPED = re.compile("(BROWSERBASE|BROWSER_USE|FIRECRAWL|CAMOFOX)_")


def answer_all(release: Release, home: Path, browser_keys: list[str]) -> Json:
    """Each answer is `{"Ok": value}` or `{"Err": error}`, as Rust's `Result` is in JSON."""

    def ask(question: Callable[[], Any], step: str | None = None) -> Json:
        try:
            if step:
                hooks.require(step, release)
            return {"Ok": question()}
        except Exception as error:
            return {"Err": describe_error(error)}

    return {
        "source": release.source,
        "generation": release.generation,
        "env": _environment(),
        "version": ask(_version).get("Ok"),
        "config_parses": ask(lambda: _config_parses(home)).get("Ok"),
        "ignored_keys": ask(lambda: _ignored_keys(release, home, browser_keys)).get("Ok", []),
        "logs_failed_checks": ask(lambda: _logs_failed_checks(release)).get("Ok", False),
        "can_drop_sandbox": release.has("tools/browser_launcher.py")
        or "AGENT_BROWSER_ARGS" in release.browser_code,
        "providers": ask(_providers).get("Ok", []),
        "outdated": ask(lambda: _outdated(release)).get("Ok", {}),
        "route": ask(lambda: _route(release), "route"),
        "helper": ask(_helper, "helper"),
        "browser": ask(_browser, "browser"),
    }


def exec_mode(release: Release) -> bool:
    """A release without the switch has only one kind of tool."""
    if hooks.EXEC_MODE.find():
        return bool(hooks.EXEC_MODE.call())
    return release.has("tools/browser_use_cli.py")


def user_unit(release: Release) -> str:
    """The systemd unit that Hermes writes over the one on disk at each start."""
    hooks.require("user unit", release)
    return str(hooks.USER_UNIT.call())


def secret_scope() -> dict[str, str]:
    """The variables of the profile that is served, where that is not the one that Hermes was started for."""
    current = getattr(optional_module("agent.secret_scope"), "current_secret_scope", None)
    return (current and current()) or {}


def _environment() -> dict[str, str]:
    scope = secret_scope()
    return {**os.environ, **{name: value for name, value in scope.items() if _SCOPED.match(name)}}


def _version() -> str:
    if version := vars(module("hermes_cli")).get("__version__"):
        return str(version)
    names = (found.name for found in importlib.metadata.distributions())
    name = next((name for name in names if name and re.match("hermes.agent", name)), None)
    return importlib.metadata.version(name) if name else str(module("hermes_cli").__version__)


def _config_parses(home: Path) -> bool:
    """Later releases changed parsers, and refuse duplicate keys. The error would quote the file."""
    path = home / "config.yaml"
    load = getattr(optional_module("utils"), "fast_safe_load", None) or module("yaml").safe_load
    try:
        return not path.exists() or isinstance(load(path.read_text("utf-8-sig")) or {}, dict)
    except Exception:
        return False


def _ignored_keys(release: Release, home: Path, keys: list[str]) -> list[str]:
    """The `browser.*` keys that have no default and that no browser code reads."""
    defaults = module("hermes_cli.config").DEFAULT_CONFIG.get("browser", {})
    suspects = [key for key in keys if key not in (*defaults, "cloud_provider", "use_gateway")]
    if not suspects:
        return []
    code = release.browser_code + "".join(map(read_text, home.glob("plugins/*/*.py")))
    reads = r"""(?:cfg|config|section|browser)[^\n]{{0,60}}["']{}["']"""
    return [key for key in suspects if not re.search(reads.format(re.escape(key)), code)]


def _logs_failed_checks(release: Release) -> bool:
    return "returned False" in read_text(release.source / "tools/registry.py")


def _route(release: Release) -> Json:
    is_exec = exec_mode(release)
    harness_url = os.environ.get("BU_CDP_WS") or os.environ.get("BU_CDP_URL")
    return {
        "exec_mode": is_exec,
        "cdp_url": (is_exec and harness_url) or hooks.CDP_URL.call() or None,
        "camofox": bool(hooks.CAMOFOX.call()),
        "provider": _provider(),
        "engine": hooks.ENGINE.call(),
        "real_profile": bool(hooks.REAL_PROFILE.call()),
    }


def _provider() -> Json | None:
    provider = hooks.PROVIDER.call()
    if provider is None:
        return None
    name = getattr(provider, "name", None) or provider.provider_name().lower().replace(" ", "-")
    available = (getattr(provider, "is_available", None) or provider.is_configured)()
    read_access = getattr(provider, "_get_config_or_none", None)
    access = (read_access and call_with(read_access, refresh_token=False)) or {}
    return {
        "name": name,
        "available": bool(available),
        "base_url": access.get("base_url"),
        "managed_token": access.get("api_key") if access.get("managed_mode") else None,
    }


def _providers() -> list[str]:
    """Listing them loads every plugin, so they are listed only when one is named."""
    section = module("hermes_cli.config").read_raw_config().get("browser")
    if not isinstance(section, dict) or section.get("cloud_provider") in (None, "", "local"):
        return []
    if registry := optional_module("agent.browser_registry"):
        module("hermes_cli.plugins").discover_plugins()
        return [provider.name for provider in registry.list_providers()]
    return list(module("tools.browser_tool")._PROVIDER_REGISTRY)


def _helper() -> Json:
    try:
        command = hooks.FIND_HELPER.call() or None
    except FileNotFoundError:
        command = None
    # A conversation's first availability check starts without this cache.
    hooks.HELPER_IS_CACHED.replace(False)
    return {
        "command": command,
        "npx_package": hooks.NPX_PACKAGE.find(),
        "path": hooks.HELPER_PATH.call(os.environ.get("PATH", "")),
        "exec_command": hooks.EXEC_COMMAND.call() or [],
    }


def _browser() -> Json:
    return {
        "is_found": bool(hooks.FINDS_BROWSER.call()),
        "chosen": hooks.CHOSEN_BROWSER.call(),
        "switches": hooks.BROWSER_SWITCHES.call() or [],
    }


def _outdated(release: Release) -> dict[str, str]:
    """Packages in the store that no longer count, because the release pins another version."""
    if not release.has("pm"):
        return {}
    missing = (name for name in ("agent-browser", "chromium") if not _installed(name))
    older = {name: _installed(name, allow_outdated=True) for name in missing}
    return {name: f"{found.version} in {found.path}" for name, found in older.items() if found}


def _installed(name: str, **options: bool) -> Any:
    try:
        return module("pm").installed_package(name, **options)
    except KeyError:  # This release has no such package.
        return None
