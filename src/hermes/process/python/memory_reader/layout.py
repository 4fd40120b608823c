"""Where little-endian 64-bit CPython 3.11 to 3.14 keeps its objects' fields, named as in its headers.

The process that is read runs the same executable as this one, so this version is also its version.
"""

import sys
from struct import Struct, calcsize

from .errors import ReaderError

VERSION = sys.version_info[:2]
KNOWN_VERSIONS = ((3, 11), (3, 12), (3, 13), (3, 14))

# Every object. The size means something only for strings, bytes, tuples and lists.
OB_TYPE = 8
OB_SIZE = 16

# Types
TP_BASICSIZE = 32
TP_CALL = 128
TP_FLAGS = 168
TP_DICTOFFSET = 288
HT_NAME = 856 if VERSION >= (3, 12) else 848
HT_CACHED_KEYS = HT_NAME + 24
TPFLAGS_INLINE_VALUES = 1 << 2  # from 3.13
TPFLAGS_MANAGED_DICT = 1 << 4
TPFLAGS_HEAPTYPE = 1 << 9
TPFLAGS_LIST_SUBCLASS = 1 << 25
TPFLAGS_TUPLE_SUBCLASS = 1 << 26
TPFLAGS_BYTES_SUBCLASS = 1 << 27
TPFLAGS_UNICODE_SUBCLASS = 1 << 28
TPFLAGS_DICT_SUBCLASS = 1 << 29

# Numbers. From 3.12 an integer's size field is a tag, which holds its sign and its count of digits.
FLOAT_OBJECT = Struct("16x d")  # ob_fval
LONG_OBJECT = Struct("16x q")  # ob_size or lv_tag; the digits follow
LONG_DIGIT = Struct("I")
LONG_SHIFT = 30
LONG_SIGN_MASK = 0b11
LONG_SIGN_NEGATIVE = 2
LONG_NON_SIZE_BITS = 3

# Strings and bytes
UNICODE_OBJECT = Struct("16x Q 8x B")  # length, state
STATE_KIND_SHIFT = 2
STATE_KIND_MASK = 0b111
STATE_COMPACT = 1 << 5
STATE_ASCII = 1 << 6
ASCII_DATA = 40 if VERSION >= (3, 12) else 48
COMPACT_DATA = 56 if VERSION >= (3, 12) else 72  # a string that is not compact has a pointer here
KIND_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}  # by bytes per character
OB_SVAL = 32

# Tuples, lists and sets
TUPLE_OB_ITEM = 32 if VERSION >= (3, 14) else 24
LIST_OB_ITEM = 24
SET_OBJECT = Struct("32x Q Q")  # mask, table
SET_ENTRY_WORDS = 2  # key, hash
SET_DUMMY_HASH = 2**64 - 1  # marks a removed element

# Dictionaries. A split one shares its keys with others, and has its values in an array of its own.
DICT_OBJECT = Struct("32x Q Q")  # ma_keys, ma_values
DICT_KEYS = Struct("9x B B 13x Q")  # dk_log2_index_bytes, dk_kind, dk_nentries; indices and entries follow
DICT_KEYS_GENERAL = 0
GENERAL_ENTRY_WORDS = 3  # hash, key, value
UNICODE_ENTRY_WORDS = 2  # key, value
DICT_VALUES = 8 if VERSION >= (3, 13) else 0
DICT_VALUES_VALID = 3  # from 3.13

# Instances. Until something asks for its `__dict__`, an instance has only an array of values.
MANAGED_DICT = -24
MANAGED_VALUES = -32  # in 3.11
VALUES_TAG = 1  # in 3.12, marks a MANAGED_DICT that points one byte before the values instead

# Functions and weak references
FUNC_NAME = 32
WR_OBJECT = 16


def require_known_python() -> None:
    if sys.implementation.name != "cpython" or VERSION not in KNOWN_VERSIONS:
        raise ReaderError("The memory of this version of Python cannot be read.")
    if sys.platform not in ("linux", "win32") or calcsize("P") != 8:
        raise ReaderError("Memory can be read only from a 64-bit Python on Linux or Windows.")
    if "free-threading" in sys.version:
        raise ReaderError("The memory of a free-threaded Python cannot be read.")
