"""Each home has its own folders for the harness. They are outside that home."""

import hashlib
import os
import tempfile
from pathlib import Path

ROOM_FOR_SOCKETS = 34


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _harness_home(env):
    config = Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(env.get("BH_HOME") or env.get("BROWSER_HARNESS_HOME") or config / "browser-harness")


def _claim(folder):
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return False
    return True


def socket_fit_runtime_dir(runtime, base, tag):
    """A folder whose path is too long gives way to a short one, which is never removed."""
    if len(os.path.realpath(runtime)) <= ROOM_FOR_SOCKETS:
        return runtime
    name = "hbh-" + _digest(f"{os.getuid()}\0{base}\0{tag}")
    for root in (
        os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}",
        tempfile.gettempdir(),
        "/tmp",
    ):
        short = Path(root, name).resolve()
        if len(str(short)) <= ROOM_FOR_SOCKETS and _claim(short):
            return str(short)
    return runtime


def namespace_harness_dirs(env, tag):
    leaf = f"p-{_digest(tag)}"
    base = env.get("BH_RUNTIME_DIR") or env.get("BH_TMP_DIR") or _harness_home(env) / "runtime"
    env["BH_RUNTIME_DIR"] = socket_fit_runtime_dir(os.path.join(base, leaf), base, tag)
    env["BH_TMP_DIR"] = os.path.join(env.get("BH_TMP_DIR") or _harness_home(env) / "tmp", leaf)
    env["BH_RUNTIME_DIR_SHARED"] = env["BH_TMP_DIR_SHARED"] = "1"
