"""Python objects in another process. Nothing is read until it is asked for, and nothing recursively."""

from __future__ import annotations

from types import FunctionType
from weakref import ReferenceType

from . import layout
from .errors import ShapeError
from .heap import Heap, bounded

MAX_STR_LENGTH = 4096  # PATH_MAX
MAX_BYTES_LENGTH = 128 << 10  # the kernel's limit for one environment variable
MAX_INT_DIGITS = 4


class RemoteObject:
    """Each method raises `ShapeError` unless the object is of the type that it reads."""

    def __init__(self, heap: Heap, address: int) -> None:
        self._heap = heap
        self._address = address

    # Types

    def is_none(self) -> bool:
        return self._is(None)

    def is_str(self) -> bool:
        return self._has_flag(layout.TPFLAGS_UNICODE_SUBCLASS)

    def is_tuple(self) -> bool:
        return self._has_flag(layout.TPFLAGS_TUPLE_SUBCLASS)

    def is_function(self) -> bool:
        return self._has_type(FunctionType)

    def is_callable(self) -> bool:
        return bool(self._heap.type_field(self._address, layout.TP_CALL))

    def class_name(self) -> str:
        """Only for an instance of a class that is written in Python."""
        _require(self._has_flag(layout.TPFLAGS_HEAPTYPE))
        return self._at(self._heap.type_field(self._address, layout.HT_NAME)).as_str()

    # Values

    def as_bool(self) -> bool:
        _require(self._has_type(bool))
        return self._is(True)

    def as_float(self) -> float:
        _require(self._has_type(float))
        (value,) = self._heap.memory.unpack(layout.FLOAT_OBJECT, self._address)
        return float(value)

    def as_int(self) -> int:
        _require(self._has_type(int))
        count, negative = _int_size(*self._heap.memory.unpack(layout.LONG_OBJECT, self._address))
        size = bounded(count, MAX_INT_DIGITS) * layout.LONG_DIGIT.size
        digits = layout.LONG_DIGIT.iter_unpack(self._read(layout.LONG_OBJECT.size, size))
        magnitude: int = sum(digit << (place * layout.LONG_SHIFT) for place, (digit,) in enumerate(digits))
        return -magnitude if negative else magnitude

    def as_bytes(self) -> bytes:
        _require(self._has_flag(layout.TPFLAGS_BYTES_SUBCLASS))
        return self._read(layout.OB_SVAL, bounded(self._heap.size_of(self._address), MAX_BYTES_LENGTH))

    def as_str(self) -> str:
        """A lone surrogate becomes U+FFFD, since it could not be passed on as JSON."""
        _require(self.is_str())
        length, state = self._heap.memory.unpack(layout.UNICODE_OBJECT, self._address)
        kind = (state >> layout.STATE_KIND_SHIFT) & layout.STATE_KIND_MASK
        _require(kind in layout.KIND_ENCODINGS)
        data = self._heap.memory.read(self._str_data(state), bounded(length, MAX_STR_LENGTH) * kind)
        return data.decode(layout.KIND_ENCODINGS[kind], "replace")

    def function_name(self) -> str:
        _require(self.is_function())
        return self._field(layout.FUNC_NAME).as_str()

    def referent(self) -> RemoteObject:
        """What calling this weak reference would return."""
        _require(self._has_type(ReferenceType))
        return self._field(layout.WR_OBJECT)

    # Containers

    def elements(self, at_least: int = 0) -> list[RemoteObject]:
        """The contents of a tuple, a list or a set."""
        addresses = self._element_addresses()
        _require(len(addresses) >= at_least)
        return [self._at(address) for address in addresses]

    def items(self) -> list[tuple[RemoteObject, RemoteObject]]:
        return [(self._at(key), self._at(value)) for key, value in self._heap.dict_items(self._address)]

    def values(self) -> list[RemoteObject]:
        return [value for _, value in self.items()]

    def get(self, key: str | bytes) -> RemoteObject | None:
        return self._find(key, self._heap.dict_items(self._address))

    def item(self, key: str) -> RemoteObject:
        return _present(self.get(key))

    def get_attribute(self, name: str) -> RemoteObject | None:
        """Looks only in the object's own `__dict__`, and not in its class."""
        return self._find(name, self._heap.attributes(self._address))

    def attribute(self, name: str) -> RemoteObject:
        return _present(self.get_attribute(name))

    def _find(self, wanted: str | bytes, items: list[tuple[int, int]]) -> RemoteObject | None:
        """Reads the text only of keys that have the right length, and no value at all."""
        for key, value in items:
            if self._heap.size_of(key) == len(wanted) and self._at(key)._equals(wanted):
                return self._at(value)
        return None

    def _equals(self, text: str | bytes) -> bool:
        if isinstance(text, bytes):
            return self._has_flag(layout.TPFLAGS_BYTES_SUBCLASS) and self.as_bytes() == text
        return self.is_str() and self.as_str() == text

    def _element_addresses(self) -> list[int]:
        if self.is_tuple():
            return self._heap.tuple_items(self._address)
        if self._has_flag(layout.TPFLAGS_LIST_SUBCLASS):
            return self._heap.list_items(self._address)
        _require(self._has_type(set) or self._has_type(frozenset))
        return self._heap.set_items(self._address)

    def _str_data(self, state: int) -> int:
        if not state & layout.STATE_COMPACT:
            return self._heap.word(self._address + layout.COMPACT_DATA)
        return self._address + (layout.ASCII_DATA if state & layout.STATE_ASCII else layout.COMPACT_DATA)

    def _is(self, static: object) -> bool:
        return self._address == self._heap.address_of(static)

    def _has_type(self, static: type) -> bool:
        return self._heap.type_of(self._address) == self._heap.address_of(static)

    def _has_flag(self, flag: int) -> bool:
        return self._heap.has_flag(self._address, flag)

    def _read(self, offset: int, size: int) -> bytes:
        return self._heap.memory.read(self._address + offset, size)

    def _field(self, offset: int) -> RemoteObject:
        return self._at(self._heap.word(self._address + offset))

    def _at(self, address: int) -> RemoteObject:
        return RemoteObject(self._heap, address)


def _int_size(field: int) -> tuple[int, bool]:
    """An integer's count of digits, and whether it is negative."""
    if layout.VERSION == (3, 11):
        return abs(field), field < 0
    return field >> layout.LONG_NON_SIZE_BITS, field & layout.LONG_SIGN_MASK == layout.LONG_SIGN_NEGATIVE


def _require(condition: bool) -> None:
    if not condition:
        raise ShapeError


def _present(found: RemoteObject | None) -> RemoteObject:
    if found is None:
        raise ShapeError
    return found
