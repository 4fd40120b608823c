"""Whether Hermes would find its helper, agent-browser, if it looked again.

A search that finds none makes Hermes run its installer. So it may look again only once there is one.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from . import names

PROGRAM = "agent-browser"


def is_installed() -> bool:
    runs = names.find("plugin.helper_runs") or bool
    found = (shutil.which(PROGRAM, path=path) for path in [*_search_paths(), _bundled_folder()])
    return any(runs(program) for program in found if program)


def can_be_run_by_npx() -> bool:
    if find_npx := names.find("plugin.find_npx"):
        return bool(find_npx())
    return any(shutil.which("npx", path=path) for path in _search_paths())


def _search_paths() -> list[str]:
    return [os.environ.get("PATH", ""), names.call("code.helper_path", "") or ""]


def _bundled_folder() -> str:
    module = names.find("plugin.browser_module_file")
    return str(Path(module).parent.parent / "node_modules" / ".bin") if module else ""
