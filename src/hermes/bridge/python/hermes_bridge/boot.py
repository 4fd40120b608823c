"""Brings Hermes to where it stands at the start of a conversation, without its side effects."""

from __future__ import annotations

import logging
import os
import site
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from . import lookup
from .channel import Json


def boot(setup: Json) -> Path:
    """Loads Hermes's settings and browser modules, and returns the folder that holds its code."""
    logging.disable(logging.CRITICAL)
    if setup["source"]:
        sys.path.insert(0, setup["source"])
    source = Path(lookup.require("hermes_cli").__file__).resolve().parent.parent
    if (source / "pm").is_dir():
        _activate_dependencies(source)
    if setup["as_gateway"]:
        _extend_path()
    _load_settings(source, setup)
    _disarm()
    return source


def _activate_dependencies(source: Path) -> None:
    """Does the one harmless part of `hermes_bootstrap`, which may also update and re-execute."""
    sys.modules["hermes_bootstrap"] = ModuleType("hermes_bootstrap")
    within = ("pm.environments",)
    select = lookup.find("committed_venv", "selected_venv", within=within)
    if select and (venv := select(source)):
        packages = str(lookup.find("site_packages", within=within)(venv))
        if os.path.isdir(packages) and packages not in sys.path:
            sys.path[:0] = [str(source), packages]
            site.addsitedir(packages)


def _extend_path() -> None:
    """From 0.19 a gateway adds the system's folders to PATH as it loads. A terminal chat does not."""
    if "/usr/bin" not in os.environ.get("PATH", "").split(os.pathsep):
        lookup.module("hermes_cli.gateway")


def _load_settings(source: Path, setup: Json) -> None:
    loader = ("hermes_cli.env_loader",)
    # Secret managers run programs, download them and call out.
    lookup.replace(lambda *_, **__: None, "_apply_external_secret_sources", within=loader)
    private_home = os.environ["HERMES_HOME"]
    if load := lookup.find("load_hermes_dotenv", within=loader):
        lookup.call_with(load, project_env=source / ".env")
        lookup.replace(lambda *_, **__: [], "load_hermes_dotenv", within=loader)
    os.environ.update(setup["restraints"], HERMES_HOME=private_home)
    tempfile.tempdir = setup["folder"]


def _disarm() -> None:
    """Takes out the installers, and the reaper that ends other processes' browsers."""
    lookup.replace(lambda *_, **__: False, "ensure_dependency", within=("hermes_cli.dep_ensure",))
    lookup.replace(
        lambda *_, **__: False,
        "_maybe_autoinstall_chromium",
        "_reap_orphaned_browser_sessions",
        "_start_browser_cleanup_thread",
        "reap_orphaned_browsers",
    )
