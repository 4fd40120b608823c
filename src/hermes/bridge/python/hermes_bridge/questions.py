"""What a fresh Hermes decides about its browser. A question that fails costs only its own answer."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import names, route
from .boot import secret_scope
from .channel import Json, describe_error
from .hermes import Hermes
from .release import Release, read_text
from .settings import REAL_PREFIX

# The variables that Hermes takes from a served profile's own scope.
_SCOPED = re.compile("(BROWSERBASE|BROWSER_USE|FIRECRAWL|CAMOFOX)_")


def answer_all(hermes: Hermes, browser_keys: list[str], platform: str) -> Json:
    """`platform` is the one that matters most."""
    release, home = hermes.release, hermes.settings.home
    # A chat changes the variables and the files, so they are read first.
    env, config_parses = _environment(), _detail(lambda: _config_parses(home))
    is_exec = route.exec_mode(hermes, platform)
    reads_browser_keys = '"chromium_args"' in release.browser_code
    return {
        "source": release.source,
        "generation": release.generation,
        "missing_names": release.missing_names(),
        "env": env,
        "helper_home": _detail(lambda: names.need("helper_environment")().get("HOME")),
        "version": release.version(),
        "config_parses": config_parses,
        "ignored_keys": _detail(lambda: _ignored_keys(release, home, browser_keys)) or [],
        "sections": list(names.find("default_config") or ()),
        "logs_failed_checks": bool(_detail(lambda: _logs_failed_checks(release))),
        "has_known_caches": _has_known_caches(),
        "kept_settings": _detail(_kept_settings) or {},
        "reads_browser_keys": reads_browser_keys,
        "can_drop_sandbox": reads_browser_keys or "AGENT_BROWSER_ARGS" in release.browser_code,
        "can_install_browser": _detail(_can_install_browser) is not False,
        "can_detach_gateway": _mentions(release, "gateway_options", '"--detach"'),
        "has_harness": names.module_exists("browser_harness"),
        "providers": _detail(lambda: route.providers(hermes)) or [],
        "outdated": _detail(_outdated) or {},
        "exec_mode": is_exec,
        "placement": _detail(lambda: route.placement(hermes)),
        "route": _of_known(release, lambda: route.describe(is_exec)),
        "helper": _of_known(release, _helper),
        "browser": _of_known(release, _browser),
    }


def user_unit() -> str:
    """The systemd unit that Hermes writes over the one on disk at each start."""
    return str(names.need("user_unit")())


def _detail(question: Callable[[], Any]) -> Any:
    try:
        return question()
    except Exception:
        return None


def _of_known(release: Release, question: Callable[[], Any]) -> Json:
    """`{"Ok": value}` or `{"Err": error}`, as Rust's `Result` is in JSON. A missing name is never a "no"."""
    try:
        if not release.is_known:
            raise names.MissingNames(release.missing_names())
        return {"Ok": question()}
    except Exception as error:
        return {"Err": describe_error(error)}


def _environment() -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if not name.startswith(REAL_PREFIX)}
    return {**own, **{name: value for name, value in secret_scope().items() if _SCOPED.match(name)}}


def _config_parses(home: Path) -> bool:
    """Later releases changed parsers, and refuse duplicate keys. The error would quote the file."""
    path, parse = home / "config.yaml", names.need("parse_yaml")
    try:
        return not path.exists() or isinstance(parse(path.read_text("utf-8-sig")) or {}, dict)
    except Exception:
        return False


def _ignored_keys(release: Release, home: Path, keys: list[str]) -> list[str]:
    """The `browser.*` keys that have no default and that no browser code reads."""
    defaults = names.need("default_config").get("browser", {})
    suspects = [key for key in keys if key not in (*defaults, "cloud_provider", "use_gateway")]
    if not suspects or not release.is_known:
        return []
    code = release.browser_code + "".join(map(read_text, home.glob("plugins/*/*.py")))
    reads = r"""(?:cfg|config|section|settings|browser)[^\n]{{0,60}}["']{}["']"""
    return [key for key in suspects if not re.search(reads.format(re.escape(key)), code)]


def _logs_failed_checks(release: Release) -> bool:
    """Whether a failed check leaves a line in the log, under a name that the doctor looks for."""
    checks = [name for kind in names.TABLE["checks"].values() for name in kind]
    has_known_check = any(f"def {name}(" in release.browser_code for name in checks)
    return has_known_check and _mentions(release, "registry", "returned False")


def _mentions(release: Release, file: str, text: str) -> bool:
    path = release.source / names.TABLE["files"][file]
    return path.exists() and text in read_text(path)


def _has_known_caches() -> bool:
    """The memory reader takes a module that is not loaded for one that has cached nothing."""
    places = (names.TABLE["memory"][key] for key in ("checks", "tool_lists", "runner"))
    return all(names.module_exists(place.partition(":")[0]) for place in places)


def _kept_settings() -> Json:
    return {key: names.call(key) for key in names.TABLE["kept_settings"] if names.has(key)}


def _helper() -> Json:
    try:
        command = names.call("find_helper") or None
    except FileNotFoundError:
        command = None
    # A conversation's first availability check starts without this cache.
    names.replace("helper_is_cached", False)
    return {
        "command": command,
        "npx_package": names.find("npx_package"),
        "path": names.call("helper_path", os.environ.get("PATH", "")),
        "exec_command": names.call("exec_command") or [],
    }


def _browser() -> Json:
    return {
        "is_found": bool(names.call("finds_browser")),
        "chosen": names.call("chosen_browser"),
    }


def _can_install_browser() -> bool:
    """Hermes's package manager has no Chromium for some systems, such as musl and Termux."""
    package = names.need("package_named")("chromium")
    return package.missing_reason(names.need("package_target")()) is None


def _outdated() -> dict[str, str]:
    """Packages in the store that no longer count, because the release pins another version."""
    missing = (name for name in ("agent-browser", "chromium") if not _installed(name))
    older = {name: _installed(name, allow_outdated=True) for name in missing}
    return {name: f"{found.version} in {found.path}" for name, found in older.items() if found}


def _installed(name: str, **options: bool) -> Any:
    try:
        return names.need("installed_package")(name, **options)
    except KeyError:  # This release has no such package.
        return None
