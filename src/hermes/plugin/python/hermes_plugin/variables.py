"""The variables that bear on the browser, in a form that holds no secret."""

from __future__ import annotations

import functools
import os
import re

# A secret can be written in any form, so a value is kept only if all of it has a form that holds none.
HARMLESS_FORMS = (
    r"(?i:true|false|yes|no|on|off|[01]|auto|chrome|lightpanda)",
    r":\d{1,3}(\.\d)?",
    r"((https?|wss?|socks[45]h?)://)?(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?/?",
    r"(--(no-sandbox|disable-setuid-sandbox|disable-dev-shm-usage|disable-gpu|headless)[, ]*)+",
)
HARMLESS = re.compile("|".join(HARMLESS_FORMS))
LONGEST_VALUE = 4096
CHECKSUM_MODULUS = 65521


def describe(wanted: list[str]) -> tuple[dict[str, str | None], dict[str, int]]:
    """The values that are harmless, and a checksum of each of the others."""
    values = {name: os.environ.get(name) for name in wanted}
    hidden = {name: checksum(value) for name, value in values.items() if value and not is_harmless(value)}
    return {name: value for name, value in values.items() if name not in hidden}, hidden


@functools.lru_cache(maxsize=64)
def is_harmless(value: str) -> bool:
    """Whether it is a switch, a display, an address on this machine, or a list of paths that exist."""
    if len(value) > LONGEST_VALUE or not value.isprintable():
        return False
    return bool(HARMLESS.fullmatch(value)) or all(map(is_real_path, value.split(os.pathsep)))


def is_real_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.exists(text)


def checksum(value: str) -> int:
    """It shows that a value has changed, and is too short to give the value away."""
    total = 0
    for byte in value.encode(errors="replace"):
        total = (total * 257 + byte) % CHECKSUM_MODULUS
    return total
