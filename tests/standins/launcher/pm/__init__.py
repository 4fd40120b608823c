import json
import os
from pathlib import Path
from types import SimpleNamespace


def installed_package(name, *, allow_outdated=False):
    store = Path(os.environ["HERMES_HOME"], "tools")
    if name != "chromium":
        raise KeyError(name)
    if not store.exists():
        return None
    fact = json.loads((store / "facts.json").read_text())["packages"][name]
    entry = store / fact["entry"]
    found = SimpleNamespace(path=entry, version=fact["version"], binary=entry / "chrome")
    return found if allow_outdated or found.version == "pinned" else None
