"""The profile of a browser that visits a real site: the bot's own, or one without any login."""

from __future__ import annotations

import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from .commands import Child

_ADDRESS_FILE = "DevToolsActivePort"


def empty(profile: str) -> None:
    """Removes the logins that Hermes has copied from the user's browser. They are all in subfolders."""
    for entry in Path(profile).glob("*"):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)


def swap(browser: Child, scratch: str, bots_profile: str) -> None:
    """Starts the browser on the bot's profile, while Hermes itself goes on using the scratch one."""
    browser.argv = [
        f"--user-data-dir={bots_profile}" if word.startswith("--user-data-dir=") else word
        for word in browser.argv
    ]
    threading.Thread(target=_pass_address_on, args=(Path(bots_profile), Path(scratch)), daemon=True).start()


def _pass_address_on(source: Path, target: Path) -> None:
    """The browser writes its port and path into its profile, and Hermes waits for them in the other."""
    while True:
        with suppress(OSError):
            address = (source / _ADDRESS_FILE).read_text()
            if len(address.split()) == 2:
                (target / _ADDRESS_FILE).write_text(address)
                return
        time.sleep(0.05)
