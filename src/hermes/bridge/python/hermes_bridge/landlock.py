"""Has the Linux kernel refuse writes outside some folders, for one thread and all that it starts."""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from collections.abc import Iterable

# These system calls have the same numbers on every CPU.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
# The rights to change files, by the version of Landlock that added them.
_WRITE_RIGHTS = {1: 0b1_1111_1111_0010, 2: 1 << 13, 3: 1 << 14}
# Version 1 refuses every move between folders, even inside the allowed ones.
_OLDEST_USABLE = 2


def confine_thread(writable: Iterable[str]) -> bool:
    """Returns False where the kernel has no Landlock. Where it has, a failure raises."""
    version = _version()
    if sys.platform != "linux" or version < _OLDEST_USABLE:
        return False
    rights = sum(bits for since, bits in _WRITE_RIGHTS.items() if since <= version)
    attributes = struct.pack("=Q", rights)
    ruleset = _syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for path in writable:
        folder = os.open(path, os.O_PATH)
        _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, folder), 0)
        os.close(folder)
    _libc().prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    _syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    return True


def _version() -> int:
    try:
        return _syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _syscall(*args: int | bytes | None) -> int:
    result: int = _libc().syscall(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock could not be applied")
    return result
