"""Runs in a container: says which CPU it has, reads a program from standard input, and becomes that program.

The program is only ever in memory, so this needs no folder that can be written or run from.
"""

import os

SIZE_DIGITS = 16


def read(size: int) -> bytes:
    """Reads no more than asked for. What follows is for the program."""
    data = bytearray()
    while len(data) < size:
        chunk = os.read(0, size - len(data))
        if not chunk:
            raise SystemExit(1)
        data += chunk
    return bytes(data)


os.write(1, b'{"cpu": "%s"}\n' % os.uname().machine.encode())
with open(os.memfd_create("hermes-browser"), "wb") as program:
    program.write(read(int(read(SIZE_DIGITS))))
    program.flush()
    os.execve(program.fileno(), ["hermes-browser", "--in-container"], os.environ)
