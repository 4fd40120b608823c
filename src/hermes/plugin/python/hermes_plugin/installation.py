"""What `hermes-browser plugin install` has written beside the code."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from . import names

FOLDER = Path(__file__).parent
FILE = FOLDER / "install.json"


class Installation:
    def __init__(self) -> None:
        stored: dict[str, Any] = json.loads(FILE.read_bytes())
        names.TABLE.update(stored["names"])
        self.version: str = stored["version"]
        self.revision: int = stored["revision"]
        self.doctor: str = stored["doctor"]
        self.variables: list[str] = stored["variables"]
        self.home = Path(names.call("plugin.home") or FOLDER.parent.parent)

    def is_removed(self) -> bool:
        """A process keeps the code of a plugin that was removed, which must then do nothing."""
        return not FILE.exists()
