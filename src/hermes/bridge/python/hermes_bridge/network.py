"""Which addresses Hermes may reach: at first none, and then only those of the doctor's own browser."""

from __future__ import annotations

import ipaddress
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .commands import Child, Purpose

_ADDRESS_FILE = "DevToolsActivePort"
_LISTENING = "0A"


class Network:
    def __init__(self, refuse: Callable[[str], str]) -> None:
        self.is_open = False
        # Hermes looks a site's name up before it lets the browser go there.
        self.resolves_names = False
        self.own_ports: set[int] = set()
        # The hosts and ports of a running browser that the doctor has chosen.
        self.given_browser: list[tuple[str, int]] = []
        # Every host and port that was refused.
        self.wanted: list[tuple[str, int]] = []
        self._refuse = refuse
        self._own_profiles: list[Path] = []
        # The ports that were taken before the helper started its browser, where the system tells.
        self._earlier_ports: set[int] | None = None

    def note_browser(self, child: Child) -> None:
        """Learns where the browser that `child` starts will listen."""
        if child.purpose == Purpose.HELPER and not child.addresses:
            self._own_profiles += map(Path, child.helper_profiles)
            if self._earlier_ports is None:
                self._earlier_ports = _listening_ports()
        elif child.purpose == Purpose.BROWSER:
            ports = (child.option("--remote-debugging-port"), child.option("--port"))
            self.own_ports.update(int(port) for port in ports if port and port.isdigit())
            if profile := child.option("--user-data-dir"):
                self._own_profiles.append(Path(profile))

    def may_resolve(self, host: Any) -> bool:
        return self.is_open or self.resolves_names or _is_loopback(host)

    def may_reach(self, host: Any, port: int) -> bool:
        return self.is_open or self.is_own_browser(host, port)

    def is_own_browser(self, host: Any, port: int) -> bool:
        if (host, port) in self.given_browser:
            return True
        if not _is_loopback(host):
            return False
        if port not in self.own_ports:
            self._read_announced_ports()
        # Lightpanda, and a browser with a temporary folder of its own, announce theirs only to the helper.
        return port in self.own_ports or (self._earlier_ports is not None and port not in self._earlier_ports)

    def _read_announced_ports(self) -> None:
        files = [profile / _ADDRESS_FILE for profile in self._own_profiles]
        # The helper makes a profile in the temporary folder, which is the doctor's.
        files += Path(tempfile.gettempdir()).glob(f"*/{_ADDRESS_FILE}")
        for file in files:
            with suppress(OSError, ValueError, IndexError):
                self.own_ports.add(int(file.read_text().split()[0]))

    def refuse(self, host: Any, port: int) -> str:
        self.wanted.append((str(host), port))
        return self._refuse(f"to connect to {host}")


def _listening_ports() -> set[int] | None:
    """None where the system does not tell."""
    tables = [table for table in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if os.access(table, os.R_OK)]
    if not tables:
        return None
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING}


def _is_loopback(host: Any) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
