"""/browser-doctor: runs the doctor, and answers with its few lines for a chat."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from . import names, shared
from .installation import Installation

Handler = Callable[[str], Awaitable[str]]

NAME = "browser-doctor"
# Telegram ends a command at a hyphen, and Hermes reads an underscore as one.
TAPPABLE_NAME = "browser_doctor"
SPELLINGS = {"telegram": f"/{TAPPABLE_NAME}", "slack": f"/hermes {NAME}"}
DESCRIPTION = "Check the bot's browser"
PROGRAM = "hermes-browser"
# The doctor gives up after a minute, and then has some seconds to clean up.
LIMIT_SECONDS = 90
GRACE_SECONDS = 10
VERDICT_CODES = (0, 1, 3)

BUSY = "The browser check is already running. Its answer will come in a moment."
UNINSTALLED = "The hermes-browser program is not installed any more. Install it again to use this command."
TOO_SLOW = "The browser check took too long. Run `hermes-browser` on the bot's machine."
FAILED = "The browser check could not finish. Run `hermes-browser` on the bot's machine to see why."


def as_typed_on(platform: str) -> str:
    return SPELLINGS.get(platform, f"/{NAME}")


def register(ctx: Any, handler: Handler) -> None:
    """Hermes applies its rule for admins only to the names that it knows, so it is told both.

    The second seems to need an argument, which keeps it from standing twice in Telegram's menu.
    """
    _register(ctx, NAME, handler, args_hint="")
    _register(ctx, TAPPABLE_NAME, handler, args_hint="<nothing>")


def _register(ctx: Any, name: str, handler: Handler, args_hint: str) -> None:
    """Up to 0.19, Hermes's own function loads a terminal library, which adds a tenth of a second to a start.

    Those releases cannot unload a plugin, and all that the function does there is to fill a table.
    """
    table = ctx
    for attribute in names.spelling("plugin.command_table"):
        table = getattr(table, attribute, None)
    if isinstance(table, dict) and not hasattr(ctx, "on_unload"):
        table[name] = {
            "handler": handler,
            "description": DESCRIPTION,
            "plugin": PROGRAM,
            "args_hint": args_hint,
        }
    else:
        ctx.register_command(name, handler, description=DESCRIPTION, args_hint=args_hint)


def answer(installation: Installation, platform: str) -> str:
    """It waits for the doctor, so it needs a thread of its own."""
    lock = shared.doctor_lock()
    if not lock.acquire(blocking=False):
        return BUSY
    try:
        return _run_doctor(installation, platform)
    finally:
        lock.release()


def _run_doctor(installation: Installation, platform: str) -> str:
    program = installation.doctor if os.path.isfile(installation.doctor) else shutil.which(PROGRAM)
    if not program:
        return UNINSTALLED
    home = Path(names.call("plugin.home") or installation.home)
    root, profile = (home.parent.parent, home.name) if home.parent.name == "profiles" else (home, "default")
    # The id in this process's own variables is that of whichever conversation came last.
    env = {**os.environ, "HERMES_SESSION_PLATFORM": platform, "HERMES_SESSION_ID": ""}
    with subprocess.Popen(
        [program, "doctor", "--format=chat", f"--home={root}", f"--profile={profile}"],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as doctor:
        try:
            output, _ = doctor.communicate(timeout=LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            _stop(doctor)
            return TOO_SLOW
    # An error of the doctor's own is not anonymised, so it stays out of the chat.
    text = output.decode(errors="replace").strip()
    return text if text and doctor.returncode in VERDICT_CODES else FAILED


def _stop(doctor: subprocess.Popen[bytes]) -> None:
    """Asked in this way, the doctor ends its browser and removes its files."""
    doctor.terminate()
    try:
        doctor.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        doctor.kill()
