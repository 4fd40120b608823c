"""Brings Hermes to where it stands at the start of a conversation, without its side effects."""

from __future__ import annotations

import importlib
import logging
import os
import site
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from . import hooks
from .channel import Json
from .release import Release, call_with, module, optional_module


def boot(setup: Json) -> Release:
    logging.disable(logging.CRITICAL)
    release = _find_code(setup["source"])
    if release.has("pm"):
        _activate_dependencies(release)
    if setup["as_gateway"]:
        _extend_path()
    _load_settings(release, setup)
    if release.has("pm"):
        os.environ["PATH"] = hooks.STORE_FIRST_PATH.call(os.environ.get("PATH", "")) or os.environ["PATH"]
    if setup["served_home"]:
        _serve_other_profile(setup["served_home"], setup["as_gateway"])
    for hook in (*hooks.INSTALLERS, hooks.REAPER, hooks.CLEANUP_THREAD):
        hook.fix_answer(False)
    return release


def _find_code(source: str | None) -> Release:
    if source:
        sys.path.insert(0, source)
    # The commands of the desktop app and of the Docker image name the dependencies this way.
    if packages := os.environ.get("HERMES_SITE"):
        site.addsitedir(packages)
    return Release(Path(importlib.import_module("hermes_cli").__file__ or "").resolve().parent.parent)


def _activate_dependencies(release: Release) -> None:
    """Does the one harmless part of `hermes_bootstrap`, which may also update and re-execute."""
    sys.modules["hermes_bootstrap"] = ModuleType("hermes_bootstrap")
    hooks.require("dependencies", release)
    if venv := hooks.SELECTED_VENV.call(release.source):
        packages = str(hooks.SITE_PACKAGES.call(venv))
        if os.path.isdir(packages) and packages not in sys.path:
            sys.path[:0] = [str(release.source), packages]
            site.addsitedir(packages)


def _extend_path() -> None:
    """From 0.19 a gateway adds the system's folders to PATH as it loads. A terminal chat does not."""
    if os.name == "posix" and "/usr/bin" not in os.environ.get("PATH", "").split(os.pathsep):
        optional_module("hermes_cli.gateway")


def _load_settings(release: Release, setup: Json) -> None:
    hooks.require("settings", release)
    # Secret managers run programs, download them and use the network.
    hooks.SECRET_MANAGERS.fix_answer(None)
    private_home = os.environ["HERMES_HOME"]
    call_with(hooks.LOAD_DOTENV.find(), project_env=release.source / ".env")
    hooks.LOAD_DOTENV.fix_answer([])
    set_variables({**setup["live_variables"], **setup["guard_variables"], "HERMES_HOME": private_home})
    tempfile.tempdir = setup["folder"]


def set_variables(values: dict[str, str | None]) -> None:
    """None removes a variable."""
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _serve_other_profile(home: str, as_gateway: bool) -> None:
    """A process reads another profile's `.env` into a private scope, and never exports it."""
    scope = module("agent.secret_scope")
    if as_gateway:
        scope.set_multiplex_active(True)
    module("hermes_constants").set_hermes_home_override(home)
    call_with(scope.set_secret_scope, scope.build_profile_secret_scope(Path(home)), profile_home=home)
