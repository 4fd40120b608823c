"""Where a process has loaded CPython, from the text of its /proc/PID/maps."""

from __future__ import annotations

import os
from typing import NamedTuple

from .errors import ReaderError


class Mapping(NamedTuple):
    addresses: range
    file: tuple[str, str]  # device and inode, which tell a file from its replacement at the same path
    path: str


def read_maps(pid: int) -> str:
    try:
        with open(f"/proc/{pid}/maps", "rb") as maps:
            return os.fsdecode(maps.read())
    except OSError:
        raise ReaderError("The process's memory map could not be read.") from None


def slide(maps: str) -> int:
    """How far the process's CPython, in its executable or in libpython, lies from ours."""
    ours, theirs = _parse(read_maps(os.getpid())), _parse(maps)
    executable_path = os.readlink("/proc/self/exe")
    executable = next(mapping.file for mapping in ours if mapping.path == executable_path)
    cpython = next(mapping.file for mapping in ours if id(type) in mapping.addresses)
    if not {executable, cpython} <= {mapping.file for mapping in theirs}:
        raise ReaderError("The process runs another Python, or one that has since been replaced.")
    return _load_address(cpython, theirs) - _load_address(cpython, ours)


def _load_address(file: tuple[str, str], mappings: list[Mapping]) -> int:
    return min(mapping.addresses.start for mapping in mappings if mapping.file == file)


def _parse(maps: str) -> list[Mapping]:
    try:
        return [_parse_line(line) for line in maps.split("\n") if line]
    except ValueError:
        raise ReaderError("The process's memory map is not in the expected form.") from None


def _parse_line(line: str) -> Mapping:
    addresses, _permissions, _offset, device, inode, *path = line.split(maxsplit=5)
    start, end = addresses.split("-")
    return Mapping(range(int(start, 16), int(end, 16)), (device, inode), "".join(path))
