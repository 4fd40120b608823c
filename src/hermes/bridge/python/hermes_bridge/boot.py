"""Brings Hermes to where it stands at the start of a conversation, without its side effects."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import site
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from . import names
from .channel import Json
from .release import Release
from .settings import set_variables


def boot(setup: Json) -> Release:
    logging.disable(logging.CRITICAL)
    release = _find_code(setup["source"])
    _activate_dependencies(release, Path(setup["real_root"]))
    if setup["as_gateway"]:
        _extend_path()
    _load_variables(release, setup)
    if path := names.call("store_first_path", os.environ.get("PATH", "")):
        os.environ["PATH"] = path
    if setup["served_home"]:
        _serve_other_profile(setup["served_home"], setup["as_gateway"])
    return release


def _find_code(source: str | None) -> Release:
    if source:
        sys.path.insert(0, source)
    # The commands of the desktop app and of the Docker image name the dependencies this way.
    if packages := os.environ.get("HERMES_SITE"):
        site.addsitedir(packages)
    (name,) = names.TABLE["code"]["package"]
    return Release(Path(__import__(name).__file__ or "").resolve().parent.parent)


def _activate_dependencies(release: Release, root: Path) -> None:
    """Does the one harmless part of Hermes's bootstrap, which may also update and re-execute."""
    if names.has("selected_venv") and names.has("site_packages"):
        venv = names.call("selected_venv", release.source)
        packages = venv and str(names.call("site_packages", venv))
    elif not (packages := _recorded_packages(release, root)):
        return
    for name in names.TABLE["code"]["bootstrap"]:
        sys.modules[name] = _IdleModule(name)
    if packages and os.path.isdir(packages) and packages not in sys.path:
        sys.path[:0] = [str(release.source), packages]
        site.addsitedir(packages)


def _recorded_packages(release: Release, root: Path) -> str | None:
    """The folder of the dependencies, by the record that Hermes's installer has left on disk."""
    install = hashlib.sha256(str(release.source).encode()).hexdigest()[:16]
    try:
        record = json.loads((root / names.TABLE["files"]["install_record"].format(install)).read_bytes())
        venv = Path(record["packages"]["venv"]["environment"])
    except (OSError, ValueError, KeyError):
        return None
    return next(map(str, (*venv.glob("lib/*/site-packages"), *venv.glob("Lib/site-packages"))), None)


class _IdleModule(ModuleType):
    """Has every function, and none does anything."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *_, **__: None


def _extend_path() -> None:
    """From 0.19 a gateway adds the system's folders to PATH as it loads. A terminal chat does not."""
    if os.name == "posix" and "/usr/bin" not in os.environ.get("PATH", "").split(os.pathsep):
        names.find("gateway_command")


def _load_variables(release: Release, setup: Json) -> None:
    # The guards would refuse what a secret manager does, but only after it had tried.
    names.fix_answer("secret_managers", None)
    private_home = os.environ["HERMES_HOME"]
    if names.has("load_dotenv"):
        names.call("load_dotenv", project_env=release.source / ".env")
        names.fix_answer("load_dotenv", [])
    else:
        set_variables(setup["dotenv_variables"])
    set_variables({**setup["guard_variables"], "HERMES_HOME": private_home})
    tempfile.tempdir = setup["folder"]


def _serve_other_profile(home: str, as_gateway: bool) -> None:
    """A process reads another profile's `.env` into a private scope, and never exports it."""
    names.require("set_home", "build_scope", "set_scope")
    if as_gateway:
        names.call("set_multiplexing", True)
    names.call("set_home", home)
    names.call("set_scope", names.call("build_scope", Path(home)), profile_home=home)


def secret_scope() -> dict[str, str]:
    """The variables of the profile that is served, where that is not the one that Hermes was started for."""
    return names.call("current_scope") or {}
