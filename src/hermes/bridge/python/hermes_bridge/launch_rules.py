"""Keeps the helper, the harness and the browser away from the user's browsers, profiles and logins."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .commands import Child, Purpose
from .moved import is_unusable


@dataclass
class LaunchRules:
    """The doctor has moved all that the settings name. These rules catch what a release adds by itself."""

    is_private: Callable[[str], bool]
    # The one folder of the user's that a browser may use, for `--logins`.
    bots_profile: str | None = None
    # The home in which the doctor has looked for the helper's config file.
    helper_home: str | None = None
    # The doctor has seen that the helper would find no running browser.
    may_auto_connect: bool = False

    def hazard(self, child: Child) -> str | None:
        """What the child would do that it may not, in words that follow "refused"."""
        if child.rents_browser or (child.seeks_browser and not self._may_seek(child)):
            return f"to let {child.program} look for a browser of yours"
        if child.purpose == Purpose.BROWSER and not self._is_private_browser(child):
            return "to start a browser on a profile or a port of yours"
        if child.purpose == Purpose.HELPER and not self._has_private_files(child):
            return "to start the helper with a profile, a saved state or a config file of yours"
        return None

    def _may_seek(self, child: Child) -> bool:
        return self.may_auto_connect and child.purpose == Purpose.HELPER

    def _is_private_browser(self, browser: Child) -> bool:
        port = browser.option("--remote-debugging-port") or browser.option("--port") or "0"
        if port.isdigit() and int(port) and not _is_free(int(port)):
            return False
        # Only Chromium has a profile.
        profile = browser.option("--user-data-dir")
        return self._may_use(profile) if profile else browser.argv[1:2] == ["serve"]

    def _has_private_files(self, helper: Child) -> bool:
        if helper.option("--config") or helper.option("--state") or helper.helper_option("restore"):
            return False
        # The helper refuses a name with a space or a slash before it does anything.
        name = helper.helper_option("session-name")
        if name and not re.search("[ /]", name):
            return False
        return not self._has_unread_config(helper) and all(map(self._may_use, helper.helper_profiles))

    def _has_unread_config(self, helper: Child) -> bool:
        home = helper.env.get("HOME")
        if not home or not self.helper_home or helper.helper_option("config"):
            return False
        is_other = os.path.realpath(home) != os.path.realpath(self.helper_home)
        return is_other and Path(home, ".agent-browser", "config.json").exists()

    def _may_use(self, profile: str) -> bool:
        if profile == self.bots_profile:
            return True
        return self.is_private(os.path.expanduser(profile)) or is_unusable(Path(profile))


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
