"""Reads a JSON list of files, as lists of bytes, with the parsers that Hermes uses."""

import json
import logging
import os
import sys
from pathlib import Path

from hermes_cli.env_loader import _load_dotenv_with_fallback, _sanitize_env_file_if_needed
from utils import fast_safe_load


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, bool | str) else "number or date"


def read_yaml(data):
    try:
        return plain(fast_safe_load(data.decode()))
    except Exception:
        return "refused"


def read_dotenv(data):
    path = Path("sample.env")
    path.write_bytes(data)
    _sanitize_env_file_if_needed(path)
    os.environ.clear()
    try:
        _load_dotenv_with_fallback(path, override=True)
    except ValueError:  # a quoted name with "=" in it, which stops Hermes
        return None
    return dict(os.environ)


logging.disable()
read = {"yaml": read_yaml, "dotenv": read_dotenv}[sys.argv[1]]
print(json.dumps([read(bytes(file)) for file in json.load(sys.stdin)]))
