"""Decides when it is worth asking Hermes again, while the browser is really missing."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path

from . import names
from .variables import is_real_path

# As long as Hermes itself means to keep a check. It covers every change that is not watched.
PAUSE_SECONDS = 30.0
WATCHED_IN_HOME = (
    "config.yaml",
    ".env",
    "auth.json",
    "bin",
    "node",
    "node/bin",
    "node_modules/.bin",
    "tools",
)
WATCHED_VARIABLES = ("PATH", "BROWSER", "CAMOFOX", "FIRECRAWL")
BROWSER_VARIABLE = "AGENT_BROWSER_EXECUTABLE_PATH"


class Watch:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._seen: object = None
        self._looked_at = 0.0

    def is_due(self) -> bool:
        """True once for each change, and once after each pause."""
        seen, now = self._signature(), time.monotonic()
        if seen == self._seen and now - self._looked_at < PAUSE_SECONDS:
            return False
        self._seen, self._looked_at = seen, now
        return True

    def expire(self) -> None:
        self._seen = None

    def _signature(self) -> object:
        variables = [name for name in list(os.environ) if any(word in name for word in WATCHED_VARIABLES)]
        stamps = {place: _stamp(place) for place in watched_places(self._home)}
        return stamps, {name: os.environ.get(name) for name in variables}


def watched_places(home: Path) -> list[str]:
    """The settings, and where a helper or a browser would arrive. A folder's time shows that.

    Some come from variables. Only those that exist are named, since any other text may be a secret.
    """
    places = [
        *(str(home / name) for name in WATCHED_IN_HOME),
        *os.get_exec_path(),
        *(folder for folder in sys.path if str(folder).endswith("site-packages")),
        *(names.find("plugin.usual_folders") or ()),
        *(names.call("plugin.browser_folders") or ()),
        os.environ.get(BROWSER_VARIABLE, ""),
    ]
    return sorted({str(place) for place in places if is_real_path(str(place))})


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns
