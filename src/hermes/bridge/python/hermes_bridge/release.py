"""The installed Hermes release: its version, and the generation that its names show."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import names

UNKNOWN = "unknown"
# From 0.23 the package's own version is a placeholder.
_PLACEHOLDERS = (None, "", "0.0.0", "unknown")


@dataclass(frozen=True)
class Release:
    source: Path

    @functools.cached_property
    def generation(self) -> str:
        for row in names.TABLE["generations"]:
            if all(map(names.has, row["has"])) and not any(map(names.has, row["lacks"])):
                return str(row["name"])
        return UNKNOWN

    @property
    def is_known(self) -> bool:
        return self.generation != UNKNOWN

    def missing_names(self) -> list[str]:
        """What it lacks of the generation that it is most like."""
        rows = names.TABLE["generations"]
        missing = ([key for key in row["has"] if not names.has(key)] for row in rows)
        fewest: list[str] = min(missing, key=len)
        return [] if self.is_known else names.spellings(fewest)

    @functools.cached_property
    def browser_code(self) -> str:
        """The browser code of an unknown release could be in any of its tools."""
        files = names.TABLE["files"]
        patterns = files["browser_code"] if self.is_known else [files["tools"]]
        return "".join(read_text(path) for pattern in patterns for path in self.source.glob(pattern))

    def version(self) -> str | None:
        sources: list[Callable[[], object]] = [
            self._stamped_version,
            lambda: names.find("version"),
            _packaged_version,
            lambda: names.need("version_info")().base_version,
        ]
        for ask in sources:
            with suppress(Exception):
                if (version := ask()) not in _PLACEHOLDERS:
                    return str(version)
        return None

    def _stamped_version(self) -> object:
        folder = Path(os.environ.get("HERMES_INSTALL_ROOT") or self.source)
        return json.loads((folder / names.TABLE["files"]["stamp"]).read_bytes())["baseVersion"]


def _packaged_version() -> str:
    packages = importlib.metadata.distributions()
    return next(package.version for package in packages if re.match("hermes.agent", package.name or ""))


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
