"""The package manager. It knows only Chromium, and cannot download it."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

from pm.environments import store_root

SOURCE = Path(__file__).parent.parent


class InstallError(RuntimeError):
    pass


def _pin(name):
    return json.loads((SOURCE / "pm/lock.json").read_text())["packages"][name]


def current_target():
    return "linux-x64"


def get_package(name):
    builds = _pin(name)["artifacts"]
    return SimpleNamespace(missing_reason=lambda target: None if target in builds else f"no {target} build")


def installed_package(name, *, allow_outdated=False):
    pin, store = _pin(name), store_root(SOURCE)
    try:
        fact = json.loads((store / "facts.json").read_text())["packages"][name]
    except (OSError, KeyError):
        return None
    entry = store / fact["entry"]
    binary = next(entry.rglob("chrome"), None)
    if binary and (allow_outdated or fact["version"] == pin["version"]):
        return SimpleNamespace(path=entry, version=fact["version"], binary=binary)
    return None


def lazy_installs_allowed():
    from hermes_cli.config import load_config

    allowed = load_config()["security"].get("allow_lazy_installs", True)
    return allowed and os.environ.get("HERMES_DISABLE_LAZY_INSTALLS") != "1"


def ensure(name):
    """Leaves a mark where the real one would download."""
    (SOURCE / f"tried-to-install-{name}").touch()
    raise InstallError(f"{name} could not be downloaded")
