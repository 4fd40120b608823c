"""Where the package manager keeps its programs and Hermes's Python packages."""

import hashlib
import json
import os
import site
import sys
from pathlib import Path

from hermes_constants import get_default_hermes_root


def store_root(project_root):
    return Path(os.environ.get("HERMES_RUNTIME_DIR") or get_default_hermes_root() / "tools")


def committed_venv(project_root):
    key = hashlib.sha256(str(Path(project_root).resolve()).encode()).hexdigest()[:16]
    facts = get_default_hermes_root() / "installs" / key / "facts.json"
    return Path(json.loads(facts.read_text())["packages"]["venv"]["environment"]) if facts.exists() else None


def site_packages(venv):
    return venv / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"


def activate_dependencies(project_root):
    if venv := committed_venv(project_root):
        site.addsitedir(str(site_packages(venv)))
