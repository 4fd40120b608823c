"""The release's real version, which is in its stamp."""

import json
import os
from pathlib import Path
from types import SimpleNamespace


def get_version_info():
    stamp = Path(os.environ.get("HERMES_INSTALL_ROOT") or Path(__file__).parent.parent, "install-stamp.json")
    facts = json.loads(stamp.read_text()) if stamp.exists() else {}
    return SimpleNamespace(base_version=facts.get("baseVersion", "unknown"), commit=facts.get("commit"))


def get_code_identity(refresh=False):
    info = get_version_info()
    return {"sha": info.commit, "version": info.base_version}
