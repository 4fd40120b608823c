"""How a browser call of the bot ended, going by its result."""

from __future__ import annotations

import json
import re
from typing import Any, Literal

Outcome = Literal["worked", "failed", "no-browser"]

# What Hermes says of a call that it did not run, or did not wait for.
NOT_RUN = ("cancelled", "skipped")
CRASH = "Error executing tool"
MISSING_PROGRAM = re.compile(r"Chromium[^.\n]* is (?:missing|not installed)|agent-browser CLI not found")
# The model's code in browser_exec can succeed with no browser, or catch the browser's error.
USES_BROWSER = re.compile(
    r"(?m)^[^#\n]*\b(?:new_tab|goto_url|page_info|js|cdp|click_at_xy|fill_input|capture_screenshot|list_tabs)\("
)
CATCHES_ERRORS = re.compile(r"(?m)^\s*except\b")


def of_call(tool: str, arguments: object, result: object, status: object) -> Outcome | None:
    """None if the call never ran, or if its result shows neither a success nor a failure."""
    if status in NOT_RUN:
        return None
    reply = _parsed(result)
    if reply.get("error") or reply.get("success") is False:
        return "no-browser" if MISSING_PROGRAM.search(str(reply.get("error"))) else "failed"
    if reply.get("success") is not True:
        return None
    if tool == "browser_exec" and not _needed_the_browser(arguments):
        return None
    return "worked"


def _needed_the_browser(arguments: object) -> bool:
    code = str(arguments.get("code")) if isinstance(arguments, dict) else ""
    return bool(USES_BROWSER.search(code)) and not CATCHES_ERRORS.search(code)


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
