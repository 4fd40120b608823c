"""The bytes of a process, read within a budget."""

from __future__ import annotations

import struct
from typing import Any

from . import system
from .errors import ReaderError, UnsettledError

WORD = 8
MAX_READS = 250_000
MAX_BYTES = 64 << 20


class Memory:
    """One pass over an open process."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._reads = 0
        self._bytes = 0

    def read(self, address: int, size: int) -> bytes:
        self._spend(size)
        try:
            data = system.read(self._descriptor, size, address)
        except (OSError, OverflowError):
            raise UnsettledError("The process's memory could not be read.") from None
        if len(data) != size:
            raise UnsettledError("The process ended or freed its memory while it was being read.")
        return data

    def unpack(self, fields: struct.Struct, address: int) -> tuple[Any, ...]:
        return fields.unpack(self.read(address, fields.size))

    def words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}Q", self.read(address, count * WORD))

    def word(self, address: int) -> int:
        return self.words(address, 1)[0]

    def _spend(self, size: int) -> None:
        self._reads += 1
        self._bytes += size
        if self._reads > MAX_READS or self._bytes > MAX_BYTES:
            raise ReaderError("The process holds more than the reader is allowed to read.")
