"""Which addresses Hermes may reach: at first none, and then only those of the doctor's own browser."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .commands import Child, Purpose


class Network:
    def __init__(self, refuse: Callable[[str], str]) -> None:
        self.is_open = False
        # Hermes looks a site's name up before it lets the browser go there.
        self.resolves_names = False
        self.own_ports: set[int] = set()
        # Every host and port that was refused.
        self.wanted: list[tuple[str, int]] = []
        self._refuse = refuse
        self._own_profiles: list[Path] = []
        self._helper_has_browser = False

    def note_browser(self, child: Child) -> None:
        """Learns where the browser that `child` starts will listen."""
        if child.purpose == Purpose.HELPER and not child.address:
            # Only the helper knows its browser's port.
            self._helper_has_browser = True
        elif child.purpose == Purpose.BROWSER:
            ports = (child.option("--remote-debugging-port"), child.option("--port"))
            self.own_ports.update(int(port) for port in ports if port and port.isdigit())
            if profile := child.option("--user-data-dir"):
                self._own_profiles.append(Path(profile))

    def may_resolve(self, host: Any) -> bool:
        return self.is_open or self.resolves_names or _is_loopback(host)

    def may_reach(self, host: Any, port: int) -> bool:
        if self.is_open:
            return True
        for profile in self._own_profiles:
            with suppress(OSError, ValueError, IndexError):
                self.own_ports.add(int((profile / "DevToolsActivePort").read_text().split()[0]))
        return _is_loopback(host) and (port in self.own_ports or self._helper_has_browser)

    def refuse(self, host: Any, port: int) -> str:
        self.wanted.append((str(host), port))
        return self._refuse(f"to connect to {host}")


def _is_loopback(host: Any) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
