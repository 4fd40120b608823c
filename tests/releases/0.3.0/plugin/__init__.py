"""The plugin of hermes-browser: it heals a stale Hermes, records what it sees, and answers /browser-doctor.

`hermes-browser plugin install` writes this folder, and `hermes-browser plugin remove` takes it away.
"""

from __future__ import annotations

import os
from typing import Any

# Set in every Hermes that the doctor starts, which must show the machine as it is without help.
DOCTORS_MARKER = "HERMES_BROWSER_WORKSPACE"


def register(ctx: Any) -> None:
    if os.environ.get(DOCTORS_MARKER):
        return
    from .hooks import register_all

    register_all(ctx)
