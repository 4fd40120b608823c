"""Plugin and shell hooks that can refuse a tool call before it runs."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any, Literal

from . import names
from .channel import Json
from .settings import PrivateSettings

# Stands for an ordinary site when a policy is asked about one. It is never contacted.
ORDINARY_URL = "https://example.com/"

_SCRIPT_LIMIT = 100_000
_WRITES = re.compile(r""">>|\btee\b|open\([^\n]*["'][aw]b?\+?["']|write_text|appendFile|FileHandler|sqlite""")

Scope = Literal["own_page", "listed_sites", "everything"]


class WatchedArguments(dict[str, Any]):
    """A tool's arguments, which note whether a hook looked at them."""

    was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name in ("get", "items", "values", "copy"):
            self.was_read = True
        return super().__getattribute__(name)

    def __getitem__(self, key: str) -> Any:
        self.was_read = True
        return super().__getitem__(key)

    def __repr__(self) -> str:
        self.was_read = True
        return super().__repr__()


def register_shell_hooks() -> None:
    """Registers the approved hooks that can refuse a call. The others only watch, and are not run."""
    config = names.call("load_config")
    configured = config.get("hooks")
    if isinstance(configured, dict) and configured.get("pre_tool_call"):
        only_before = {**config, "hooks": {"pre_tool_call": configured["pre_tool_call"]}}
        names.need("register_shell_hooks")(only_before)


def shell_commands(settings: PrivateSettings) -> list[str]:
    hooks = settings.get("hooks", "pre_tool_call")
    entries = hooks if isinstance(hooks, list) else []
    return [str(entry.get("command")) for entry in entries if isinstance(entry, dict)]


def writes_files(hook: list[str]) -> bool:
    """Whether a hook's command or its script seems to write a file, which the guards do not let it do."""
    code = " ".join(hook)
    for script in filter(os.path.isfile, hook):
        with suppress(OSError), open(script, "rb") as file:
            if b"\0" not in (start := file.read(_SCRIPT_LIMIT)):
                code += start.decode(errors="replace")
    return bool(_WRITES.search(code))


def shows_refused_write(error_output: Any) -> bool:
    return bool(re.search("Permission denied|Read-only file system|EACCES", str(error_output), re.IGNORECASE))


def scope_of_refusal(tool: str, args: Json, own_url: str) -> Scope:
    """How far a refusal to open the doctor's own page reaches."""
    if not _is_blocked(tool, args):
        return "everything"  # Middleware refused it, and cannot be asked without running the tool.
    ordinary = WatchedArguments({name: text.replace(own_url, ORDINARY_URL) for name, text in args.items()})
    if not _is_blocked(tool, ordinary):
        return "own_page"
    if not ordinary.was_read:
        return "everything"
    without_url = (tool, {"code": "print(page_info())"}) if "code" in args else ("browser_snapshot", {})
    return "everything" if _is_blocked(*without_url) else "listed_sites"


def _is_blocked(tool: str, args: Json) -> bool:
    invoke = names.find("invoke_hook")
    results = invoke("pre_tool_call", tool_name=tool, args=args, task_id="") if invoke else []
    return any(isinstance(result, dict) and result.get("action") == "block" for result in results)
