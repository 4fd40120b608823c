"""The variables that bear on the browser, in a form that holds no secret."""

from __future__ import annotations

import os
import re

# A password, a query, an option's value, or the path of an address. Any of them may be a secret.
MAY_BE_SECRET = re.compile(r"[@?=]|://[^/]*/.")
LONGEST_VALUE = 4096
CHECKSUM_MODULUS = 65521


def describe(wanted: list[str]) -> tuple[dict[str, str | None], dict[str, int]]:
    """The values that are plain, and a checksum of each of the others."""
    values = {name: os.environ.get(name) for name in wanted}
    hidden = {name: checksum(value) for name, value in values.items() if value and not is_plain(value)}
    return {name: value for name, value in values.items() if name not in hidden}, hidden


def is_plain(value: str) -> bool:
    return len(value) <= LONGEST_VALUE and value.isprintable() and not MAY_BE_SECRET.search(value)


def checksum(value: str) -> int:
    """It shows that a value has changed, and is too short to give the value away."""
    total = 0
    for byte in value.encode(errors="replace"):
        total = (total * 257 + byte) % CHECKSUM_MODULUS
    return total
