"""What a fresh Hermes decides about its browser. A question that fails costs only its answer."""

from __future__ import annotations

import importlib.metadata
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import lookup
from .channel import Json, describe


def decide(source: Path, browser_keys: list[str]) -> Json:
    questions: dict[str, Callable[[], Any]] = {
        "version": _version,
        "generation": lambda: generation(source),
        "config_parses": _config_parses,
        "ignored_keys": lambda: _ignored_keys(source, browser_keys),
        "logs_refusals": lambda: "returned False" in _text(source / "tools/registry.py"),
        "exec_mode": exec_mode,
        "exec_command": lambda: lookup.call("_find_cli"),
        "camofox": lambda: bool(lookup.call("_is_camofox_mode")),
        "cdp_url": _cdp_url,
        "provider": _provider,
        "providers": _providers,
        "engine": lambda: lookup.call("_get_browser_engine", "get_browser_engine"),
        "helper": _helper,
        "npx_package": lambda: lookup.find("AGENT_BROWSER_NPX_SPEC"),
        "helper_path": _helper_path,
        "finds_chromium": _finds_chromium,
        "chromium": lambda: lookup.call("chromium_executable"),
        "outdated": lambda: _outdated(source),
    }
    answers: Json = {"source": source, "env": dict(os.environ), "errors": {}}
    for name, ask in questions.items():
        try:
            if (answer := ask()) is not None:
                answers[name] = answer
        except Exception as error:
            answers["errors"][name] = describe(error)
    return answers


def generation(source: Path) -> str:
    if not (source / "tools/browser_tool.py").exists():
        return "launcher" if (source / "tools/browser_launcher.py").exists() else "unknown"
    if (source / "pm").is_dir():
        return "pm"
    return "npx" if lookup.find("is_browser_use_cli_mode", "AGENT_BROWSER_NPX_SPEC") else "classic"


def exec_mode() -> bool:
    if switch := lookup.find("is_browser_use_cli_mode"):
        return bool(switch())
    return lookup.find("browser_exec") is not None


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _version() -> str | None:
    if version := vars(lookup.require("hermes_cli")).get("__version__"):
        return str(version)
    names = (found.name for found in importlib.metadata.distributions())
    name = next((name for name in names if name and re.match("hermes.agent", name)), None)
    return importlib.metadata.version(name) if name else str(lookup.require("hermes_cli").__version__)


def _config_parses() -> bool:
    """Later releases changed parsers, and refuse duplicate keys. The error would quote the file."""
    path = Path(os.environ["HERMES_HOME"], "config.yaml")
    load = lookup.find("fast_safe_load", within=("utils",)) or lookup.require("yaml").safe_load
    try:
        return not path.exists() or isinstance(load(path.read_text("utf-8-sig")) or {}, dict)
    except Exception:
        return False


def _ignored_keys(source: Path, keys: list[str]) -> list[str]:
    """The `browser.*` keys that have no default and that no browser code reads."""
    defaults = lookup.require("hermes_cli.config").DEFAULT_CONFIG.get("browser", {})
    suspects = [key for key in keys if key not in (*defaults, "cloud_provider", "use_gateway")]
    if not suspects:
        return []
    patterns = ("tools/browser*.py", "hermes_cli/browser*.py", "plugins/browser/**/*.py")
    files = [path for pattern in patterns for path in source.glob(pattern)]
    files += Path(os.environ["HERMES_HOME"]).glob("plugins/*/*.py")
    code = "".join(map(_text, files))
    reads = r"""(?:cfg|config|section|browser)[^\n]{{0,60}}["']{}["']"""
    return [key for key in suspects if not re.search(reads.format(re.escape(key)), code)]


def _cdp_url() -> str | None:
    if exec_mode() and (own := os.environ.get("BU_CDP_WS") or os.environ.get("BU_CDP_URL")):
        return own
    # The oldest of these tries discovery first; without a network it returns the setting.
    return lookup.call("_get_cdp_override_raw", "get_cdp_override_raw", "_get_cdp_override") or None


def _provider() -> Json | None:
    provider = lookup.call("_get_cloud_provider", "get_cloud_provider")
    if provider is None:
        return None
    name = getattr(provider, "name", None) or provider.provider_name().lower().replace(" ", "-")
    available = (getattr(provider, "is_available", None) or provider.is_configured)()
    read_access = getattr(provider, "_get_config_or_none", None)
    access = (read_access and lookup.call_with(read_access, refresh_token=False)) or {}
    return {
        "name": name,
        "available": bool(available),
        "base_url": access.get("base_url"),
        "managed_token": access.get("api_key") if access.get("managed_mode") else None,
    }


def _providers() -> list[str]:
    """Listing them loads every plugin, so they are listed only when one is named."""
    section = lookup.require("hermes_cli.config").read_raw_config().get("browser")
    if not isinstance(section, dict) or section.get("cloud_provider") in (None, "", "local"):
        return []
    listing = lookup.find("list_providers", within=("agent.browser_registry",))
    names = [provider.name for provider in listing()] if listing else []
    return names or list(lookup.find("_PROVIDER_REGISTRY") or ())


def _helper() -> str | None:
    try:
        return lookup.call("_find_agent_browser") or None
    except FileNotFoundError:
        return None
    finally:
        # A conversation's first availability check starts without this cache.
        lookup.replace(False, "_agent_browser_resolved")


def _helper_path() -> str | None:
    merge = lookup.find("_merge_browser_path")
    return merge(os.environ.get("PATH", "")) if merge else None


def _finds_chromium() -> bool | None:
    check = lookup.find("_chromium_installed", "_resolve_executable")
    return bool(check()) if check else None


def _outdated(source: Path) -> dict[str, str]:
    """Packages in the store that no longer count, because the release pins another version."""
    if not (source / "pm").is_dir():
        return {}
    pm = lookup.require("pm")
    missing = (name for name in ("agent-browser", "chromium") if not _installed(pm, name))
    older = {name: _installed(pm, name, allow_outdated=True) for name in missing}
    return {name: f"{found.version} in {found.path}" for name, found in older.items() if found}


def _installed(pm: Any, name: str, **options: bool) -> Any:
    try:
        return pm.installed_package(name, **options)
    except KeyError:  # this release has no such package
        return None
