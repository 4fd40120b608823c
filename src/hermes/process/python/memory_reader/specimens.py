"""A known value of every shape that is decoded. Run as a program, it holds them until its input closes."""

from __future__ import annotations

import sys
import weakref
from collections import OrderedDict

MORE_THAN_FIT_INLINE = 40


class Text(str):
    """Unlike a plain string, keeps its characters apart from its header."""


class Instance:
    def __init__(self, attributes: int) -> None:
        for number in range(attributes):
            setattr(self, f"attribute_{number}", number)

    def method(self) -> None:
        """A function whose name differs from its qualified name, which is stored beside it."""


class Crowded(Instance):
    """A class of its own, since instances share their class's table of attribute names."""


def _after_removals() -> list[object]:
    members, entries = set(range(20)), {"removed": 1, "kept": 2}
    members.remove(7)
    del entries["removed"]
    return [members, entries]


def _with_dict(instance: Instance) -> Instance:
    vars(instance)
    return instance


SPECIMENS = {
    "constants": [None, True, False],
    "numbers": [0, 1, -1, 2**30, 1_700_000_000_123_456_789, -(2**70), 1234.5],
    "strings": ["", "ascii", "café", "浏览器", "page 🌐", Text("subclass")],
    "bytes": [b"", b"\xff\x00bytes", {b"KEY": b"value"}],
    "sequences": [(), [], ("nested", (1, 2))],
    "sets": [set(), frozenset({3, 5}), set(range(100))],
    "dicts": [{}, {1: "general", "mixed": None}, OrderedDict(a=1), {str(n): n for n in range(200)}],
    "removals": _after_removals(),
    "instances": [Instance(3), Instance(2), _with_dict(Instance(3)), Crowded(MORE_THAN_FIT_INLINE)],
    "callables": [Instance.method, weakref.ref(Instance.method), weakref.ref(Instance(0))],
}

if __name__ == "__main__":
    print("ready", flush=True)
    sys.stdin.read()
