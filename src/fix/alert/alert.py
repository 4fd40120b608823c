"""The alert of hermes-browser. Hermes's scheduler runs it, and sends what it prints to a chat.

It prints only when the answer differs from the last one that it gave.
`hermes-browser alert install` writes this file, and `hermes-browser alert remove` takes it away.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The full path of the doctor, which the install puts here.
DOCTOR = ""
FOLDER = Path(__file__).parent
STATE = FOLDER / "state.json"
# That of the state. Fields may be added, and any other change needs a new number.
FORMAT = 1
LIMIT_SECONDS = 180
GRACE_SECONDS = 10

WELL = "well"


class Answer(NamedTuple):
    # "well", the code of a fault, or what kept the doctor from answering.
    key: str
    message: str
    # A busy machine can give this answer once, so it is sent only if the next run is no better.
    may_pass: bool = False


GONE = Answer("gone", "The browser alert is blind, because hermes-browser is not installed any more.")
FAILED = Answer("failed", "The browser alert could not check. Run `hermes-browser` on the bot's machine.")
TOO_SLOW = Answer(
    "slow", "The browser check takes too long. Run `hermes-browser` on the bot's machine.", True
)


def main() -> None:
    told, was_in_doubt = read_state()
    answer = ask_doctor()
    is_news = answer.key != told and (was_in_doubt or not answer.may_pass)
    if is_news:
        # In ASCII, because the scheduler and this script may not agree on an encoding.
        print(answer.message.encode("ascii", "replace").decode())
    # Hermes would report an error of this script at every run.
    with suppress(OSError):
        write_state(answer.key if is_news else told, answer.may_pass)


def ask_doctor() -> Answer:
    program = DOCTOR if os.path.isfile(DOCTOR) else shutil.which("hermes-browser")
    if not program:
        return GONE
    try:
        found = json.loads(run([program, "alert", "check", *selection()]))
        return Answer(found["key"], found["message"], found["may_pass"])
    except subprocess.TimeoutExpired:
        return TOO_SLOW
    except (OSError, ValueError, LookupError, TypeError):
        return FAILED


def selection() -> list[str]:
    """This file is in `scripts/hermes-browser` in the home of its profile."""
    home = FOLDER.parent.parent
    root, profile = (home.parent.parent, home.name) if home.parent.name == "profiles" else (home, "default")
    return [f"--home={root}", f"--profile={profile}"]


def run(command: list[str]) -> bytes:
    # The gateway's own variables name whichever conversation came last.
    env = {**os.environ, "HERMES_SESSION_PLATFORM": "", "HERMES_SESSION_ID": ""}
    with subprocess.Popen(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as doctor:
        try:
            return doctor.communicate(timeout=LIMIT_SECONDS)[0]
        except subprocess.TimeoutExpired:
            # Asked in this way, the doctor closes its browser and removes its files.
            doctor.terminate()
            try:
                doctor.wait(GRACE_SECONDS)
            finally:
                doctor.kill()
            raise


def read_state() -> tuple[str, bool]:
    """What the user was last told, and whether the last run gave an answer that may pass."""
    try:
        state = json.loads(STATE.read_bytes())
        if state["format"] == FORMAT:
            return str(state["told"]), state["is_in_doubt"] is True
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return WELL, False


def write_state(told: str, is_in_doubt: bool) -> None:
    """Only its owner can read a temporary file."""
    if STATE.exists() and read_state() == (told, is_in_doubt):
        return
    with tempfile.NamedTemporaryFile("w", dir=FOLDER, prefix="state.", delete=False) as file:
        json.dump({"format": FORMAT, "told": told, "is_in_doubt": is_in_doubt}, file)
    os.replace(file.name, STATE)


if __name__ == "__main__":
    main()
