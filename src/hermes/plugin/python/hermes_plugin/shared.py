"""What all copies of the plugin in one process share. Every profile, and every reload, has its own copy."""

from __future__ import annotations

import sys
import threading
from types import ModuleType
from typing import Any

MODULE = "hermes_browser_shared"


def doctor_lock() -> threading.Lock:
    lock: threading.Lock = _state().setdefault("doctor_lock", threading.Lock())
    return lock


def note_changed_cache() -> None:
    _state()["has_changed_cache"] = True


def has_changed_cache() -> bool:
    """Whether Hermes may now offer a browser that it would not have offered without the plugin."""
    return "has_changed_cache" in _state()


def _state() -> dict[str, Any]:
    return vars(sys.modules.setdefault(MODULE, ModuleType(MODULE)))
