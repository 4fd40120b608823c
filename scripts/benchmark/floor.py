"""The least that any doctor must do: Hermes alone loads one page. It prints a line when it has."""

from __future__ import annotations

import importlib
import sys

importlib.import_module("hermes_cli.env_loader").load_hermes_dotenv()
call = importlib.import_module("model_tools").handle_function_call
if "Teapot" not in (reply := call("browser_navigate", {"url": sys.argv[1]}, "floor")):
    sys.exit(reply)
print("loaded", flush=True)
