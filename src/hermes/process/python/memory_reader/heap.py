"""The tables behind a process's containers and instances, as addresses of the objects in them."""

from __future__ import annotations

from functools import lru_cache

from . import layout
from .errors import ShapeError
from .memory import Memory

MAX_ITEMS = 1 << 16
MAX_LOG2_INDEX_BYTES = 20


def bounded(count: int, limit: int) -> int:
    if not 0 <= count <= limit:
        raise ShapeError
    return count


class Heap:
    """One pass over a process's objects. `slide` is how far its CPython is loaded from ours."""

    def __init__(self, memory: Memory, slide: int) -> None:
        self.memory = memory
        self._slide = slide
        # Every lookup by name visits the same keys and types, so a pass reads each field only once.
        self.word = lru_cache(maxsize=None)(memory.word)

    def address_of(self, static: object) -> int:
        """Where the process has an object that is compiled into CPython, such as `None` or `float`."""
        return id(static) + self._slide

    def type_of(self, address: int) -> int:
        return self.word(address + layout.OB_TYPE)

    def size_of(self, address: int) -> int:
        return self.word(address + layout.OB_SIZE)

    def type_field(self, address: int, offset: int) -> int:
        return self.word(self.type_of(address) + offset)

    def has_flag(self, address: int, flag: int) -> bool:
        return bool(self.type_field(address, layout.TP_FLAGS) & flag)

    def tuple_items(self, address: int) -> list[int]:
        return self._array(address + layout.TUPLE_OB_ITEM, self.size_of(address))

    def list_items(self, address: int) -> list[int]:
        return self._array(self.word(address + layout.LIST_OB_ITEM), self.size_of(address))

    def set_items(self, address: int) -> list[int]:
        mask, table = self.memory.unpack(layout.SET_OBJECT, address)
        entries = self._table(table, mask + 1, layout.SET_ENTRY_WORDS)
        return [key for key, hashed in entries if key and hashed != layout.SET_DUMMY_HASH]

    def dict_items(self, address: int) -> list[tuple[int, int]]:
        if not self.has_flag(address, layout.TPFLAGS_DICT_SUBCLASS):
            raise ShapeError
        keys, values = self.memory.unpack(layout.DICT_OBJECT, address)
        if values:
            return self._split_items(keys, values)
        return [(key, value) for key, value in self._dict_entries(keys) if key and value]

    def attributes(self, address: int) -> list[tuple[int, int]]:
        """The items of an object's `__dict__`, whether or not CPython has yet built that dictionary."""
        if not self.has_flag(address, layout.TPFLAGS_MANAGED_DICT):
            return self.dict_items(self._unmanaged_dict(address))
        managed = self.word(address + layout.MANAGED_DICT)
        if managed and not managed & layout.VALUES_TAG:
            return self.dict_items(managed)
        if values := self._inline_values(address):
            return self._split_items(self.type_field(address, layout.HT_CACHED_KEYS), values)
        return []

    def _unmanaged_dict(self, address: int) -> int:
        offset = self.type_field(address, layout.TP_DICTOFFSET)
        if not 0 < offset < self.type_field(address, layout.TP_BASICSIZE):
            raise ShapeError
        if dictionary := self.word(address + offset):
            return dictionary
        raise ShapeError

    def _inline_values(self, address: int) -> int | None:
        if layout.VERSION == (3, 11):
            return self.word(address + layout.MANAGED_VALUES) or None
        if layout.VERSION == (3, 12):
            tagged = self.word(address + layout.MANAGED_DICT)
            return tagged + layout.VALUES_TAG if tagged else None
        if not self.has_flag(address, layout.TPFLAGS_INLINE_VALUES):
            return None
        values = address + self.type_field(address, layout.TP_BASICSIZE)
        (valid,) = self.memory.read(values + layout.DICT_VALUES_VALID, 1)
        return values if valid else None

    def _split_items(self, keys: int, values: int) -> list[tuple[int, int]]:
        names = [key for key, _ in self._dict_entries(keys)]
        array = self._array(values + layout.DICT_VALUES, len(names))
        return [(key, value) for key, value in zip(names, array, strict=True) if value]

    def _dict_entries(self, keys: int) -> list[tuple[int, ...]]:
        """The key and the value in each entry. A removed entry has neither, and a shared one no value."""
        log2_index_bytes, kind, count = self.memory.unpack(layout.DICT_KEYS, keys)
        entries = keys + layout.DICT_KEYS.size + (1 << bounded(log2_index_bytes, MAX_LOG2_INDEX_BYTES))
        if kind == layout.DICT_KEYS_GENERAL:
            return [(key, value) for _, key, value in self._table(entries, count, layout.GENERAL_ENTRY_WORDS)]
        return self._table(entries, count, layout.UNICODE_ENTRY_WORDS)

    def _table(self, address: int, rows: int, width: int) -> list[tuple[int, ...]]:
        words = self.memory.words(address, bounded(rows, MAX_ITEMS) * width)
        return list(zip(*(words[column::width] for column in range(width)), strict=True))

    def _array(self, address: int, count: int) -> list[int]:
        return list(self.memory.words(address, bounded(count, MAX_ITEMS)))
