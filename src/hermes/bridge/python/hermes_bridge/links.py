"""Stands in for the links of the private home, on a file system that has none."""

from __future__ import annotations

import os
from pathlib import PurePath
from typing import Any


def imitate(links: dict[str, str]) -> None:
    """A path that is built to lead through one of the links comes out as the path behind it."""
    if not links:
        return
    divide, join = PurePath.__truediv__, os.path.join

    def divided(path: PurePath, part: Any) -> Any:
        result = divide(path, part)
        target = follow(links, str(result))
        return type(path)(target) if target else result

    def joined(*parts: Any) -> Any:
        result = join(*parts)
        return (isinstance(result, str) and follow(links, result)) or result

    setattr(PurePath, "__truediv__", divided)  # noqa: B010
    setattr(os.path, "join", joined)  # noqa: B010


def follow(links: dict[str, str], path: str) -> str | None:
    for link, target in links.items():
        rest = path[len(link) :]
        if path.startswith(link) and rest[:1] in ("", "/", os.sep):
            return target + rest
    return None
