"""How a browser call of the bot ended, going by its result."""

from __future__ import annotations

import json
import re
from typing import Any, Literal

Outcome = Literal["worked", "failed", "no-browser"]

# What Hermes says of a call that it did not run, or did not wait for.
NOT_RUN = ("cancelled", "skipped")
CRASH = "Error executing tool"
MISSING_PROGRAM = re.compile(r"Chromium[^.\n]* is missing|agent-browser CLI not found")
# The functions of browser_exec that open a page. Other code can succeed with no browser at all.
OPENS_PAGE = re.compile(r"\b(?:new_tab|goto_url)\(\s*[^\s)]|Page\.navigate")


def of_call(tool: str, arguments: object, result: object, status: object) -> Outcome | None:
    """None if the call never ran, or if its result shows neither a success nor a failure."""
    if status in NOT_RUN:
        return None
    reply = _parsed(result)
    if reply.get("error") or reply.get("success") is False:
        return "no-browser" if MISSING_PROGRAM.search(str(reply.get("error"))) else "failed"
    if reply.get("success") is not True:
        return None
    if tool == "browser_exec" and not OPENS_PAGE.search(str(arguments)):
        return None
    return "worked"


def _parsed(result: object) -> dict[str, Any]:
    if isinstance(result, str):
        if result.startswith(CRASH):
            return {"error": result}
        try:
            # Hermes may add a note after the JSON.
            result, _ = json.JSONDecoder().raw_decode(result.lstrip())
        except ValueError:
            return {}
    return result if isinstance(result, dict) else {}
