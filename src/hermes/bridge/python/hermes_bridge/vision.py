"""Which model Hermes would ask to look at a screenshot. It is asked only where that may be paid for."""

from __future__ import annotations

import base64
import struct
import zlib

from . import names
from .channel import Json, describe_error
from .hermes import Hermes

_SIDE = 64


def describe(hermes: Hermes, may_pay: bool) -> Json:
    provider, client, model = names.need("vision_client")()
    is_main_model = bool(names.call("sees_natively"))
    if is_main_model:
        provider, model = hermes.settings.get("model", "provider"), hermes.settings.get("model", "default")
    can_see = is_main_model or client is not None
    return {
        "provider": str(provider or "auto"),
        "model": str(model or "its default model") if can_see else None,
        "is_main_model": is_main_model,
        "answer": _show_a_picture(hermes) if may_pay and can_see else None,
    }


def _show_a_picture(hermes: Hermes) -> Json:
    ask = names.need("ask_model")
    picture = "data:image/png;base64," + base64.b64encode(_red_square()).decode()
    content = [
        {"type": "text", "text": "Name the colour of this picture, in one word."},
        {"type": "image_url", "image_url": {"url": picture}},
    ]
    hermes.guards.network.is_open = True
    try:
        ask(task="vision", messages=[{"role": "user", "content": content}], max_tokens=32, timeout=30)
    except Exception as error:
        return {"Err": describe_error(error)}
    finally:
        hermes.guards.network.is_open = False
    return {"Ok": None}


def _red_square() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    rows = (b"\0" + b"\xff\0\0" * _SIDE) * _SIDE
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )
