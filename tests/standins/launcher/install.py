"""Lays out a script install of Hermes 0.23: the real 0.19.0, with `source/` in place of its browser code."""

import argparse
import ast
import codecs
import hashlib
import json
import os
import re
import shlex
import shutil
from pathlib import Path

OVERLAY = Path(__file__).resolve().with_name("source")
TOOLS = OVERLAY.parents[3] / "target/tools"
STUBS = ("browser_tool", "browser_tool_install")

# Lines of 0.19.0 that reach its browser code, and the statements that replace them.
IMPORTS = {
    "from tools.browser_tool import cleanup_browser": (
        "from tools.browser_session_lifecycle import cleanup_browser as cleanup_browser"
    ),
    "from tools.browser_tool import cleanup_all_browsers": (
        "from tools.browser_session_lifecycle import cleanup_all_browsers as cleanup_all_browsers"
    ),
    "from tools.browser_tool import _emergency_cleanup_all_sessions": (
        "from tools.browser_session_lifecycle "
        "import emergency_cleanup_all_sessions as _emergency_cleanup_all_sessions"
    ),
    "from tools.browser_tool import _is_headed_mode": (
        "from tools.browser_session_cloud import is_headed_mode as _is_headed_mode"
    ),
    'os.environ["BROWSER_CDP_URL"] = cdp_url': (
        "from tools.browser_session_cdp import set_live_cdp_override as connect; connect(cdp_url)"
    ),
    'os.environ.pop("BROWSER_CDP_URL", None)': (
        "from tools.browser_session_cdp import set_live_cdp_override as connect; connect(None)"
    ),
    'current = os.environ.get("BROWSER_CDP_URL", "").strip()': (
        "from tools.browser_session_cdp import get_cdp_override_raw as address; current = address()"
    ),
}
CALLERS = (
    "run_agent.py",
    "cli.py",
    "gateway/run.py",
    "agent/chat_completion_helpers.py",
    "hermes_cli/main.py",
    "hermes_cli/cli_commands_mixin.py",
)

# The other changes to 0.19.0, as (file, pattern, replacement). `\Z` appends.
EDITS = (
    (
        "hermes_bootstrap.py",
        r"\Z",
        "import pm.environments\npm.environments.activate_dependencies(os.path.dirname(__file__))\n",
    ),
    (
        "hermes_constants.py",
        r"\Z",
        "def hermes_home_key(path=None):\n    return str(Path(path or get_hermes_home()).resolve())\n",
    ),
    (
        "hermes_cli/__init__.py",
        r"__version__ = .*",
        "def __getattr__(name):\n"
        "    if name != '__version__':\n"
        "        raise AttributeError(name)\n"
        "    from hermes_cli.version_info import get_version_info\n"
        "    return get_version_info().base_version.replace('unknown', '0.0.0')",
    ),
    (
        "hermes_cli/config.py",
        r'\n    "browser": \{',
        r'\g<0> "executable_path": "", "user_data_dir": "", "chromium_args": [],',
    ),
    ("toolsets.py", r'(?s)"browser_navigate",.*?"browser_dialog"', '"browser_exec"'),
    ("model_tools.py", r"\Z", "_tool_defs_expiry = {}\n"),
    (
        "model_tools.py",
        r"(?s)cache_key = \(\n(.*?bool\(skip_tool_search_assembly\),)",
        r"cache_key = (None,\n\1 False, True, None, 0,",
    ),
    (
        "model_tools.py",
        r"cached = _tool_defs_cache.get\(cache_key\)",
        r"\g<0> if time.monotonic() < _tool_defs_expiry.get(cache_key, float('inf')) else None",
    ),
    (
        "model_tools.py",
        r"_tool_defs_cache\[cache_key\] = result",
        r"\g<0>; _tool_defs_expiry[cache_key] = time.monotonic() + 30",
    ),
    (
        "model_tools.py",
        r"    available_tool_names = \{",
        "    if not any(tool['function']['name'] == 'terminal' for tool in filtered_tools):\n"
        "        filtered_tools = [t for t in filtered_tools if t['function']['name'] != 'browser_exec']\n"
        r"\g<0>",
    ),
)

LAUNCHER = """\
import os, re, sys
os.environ.pop('PYTHONHOME', None)
os.environ.pop('PYTHONPATH', None)
sys.path.insert(0, {source!r})
from hermes_constants import get_default_hermes_root
os.environ['HERMES_HOME'] = os.environ.get('HERMES_HOME') or str(get_default_hermes_root())
import hermes_bootstrap
from hermes_cli.main import main
sys.exit(main())
"""


def vacate(path):
    """Makes room for a new file, so that nothing is written through a link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def write_command(path, *argv):
    vacate(path).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, argv))} "$@"\n')
    path.chmod(0o755)


def link_release(packages, source):
    """Links every file of 0.19.0 but its browser tools. One that finds others by its own path is copied."""
    record = (packages / "hermes_agent-0.19.0.dist-info/RECORD").read_text()
    for name in re.findall(r"(?m)^(\w[^,]*),", record):
        if re.match(r"hermes_agent-|tools/(__pycache__/)?browser_", name):
            continue
        if name.endswith(".py") and b"__file__" in (packages / name).read_bytes():
            shutil.copy2(packages / name, vacate(source / name))
        else:
            vacate(source / name).symlink_to(packages / name)


def unseen_names():
    """A new name for each browser module, and for each function and private table in one."""
    names = set()
    for path in OVERLAY.glob("*/browser_*.py"):
        if path.stem not in STUBS:
            definitions = re.findall(r"(?m)^(?:def |(?=_))(\w+)", path.read_text())
            names |= {path.stem, *definitions}
    return {name: codecs.encode(name, "rot13") for name in names}


def renamed(code, names):
    """Changes identifiers only, so tools, settings and messages keep their words."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        for field in ("id", "attr", "name", "arg", "module"):
            if isinstance(old := getattr(node, field, None), str):
                setattr(node, field, ".".join(names.get(part, part) for part in old.split(".")))
        if isinstance(node, ast.Global):
            node.names = [names.get(name, name) for name in node.names]
    return ast.unparse(tree)


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count, f"{path} has no {pattern}"
    vacate(path).write_text(text)


def lay_over(source, names):
    for path in [*OVERLAY.rglob("*.py"), *OVERLAY.rglob("*.json")]:
        target, text = source / path.relative_to(OVERLAY), path.read_text()
        if path.stem in names:
            target, text = target.with_stem(names[path.stem]), renamed(text, names)
        vacate(target).write_text(text)
    statements = {old: renamed(new, names).replace("\n", "; ") for old, new in IMPORTS.items()}
    for file in CALLERS:
        lines = f"(?m)({'|'.join(map(re.escape, statements))})$"
        edit(source / file, lines, lambda line: statements[line[0]])
    for file, pattern, replacement in EDITS:
        edit(source / file, pattern, replacement)


def make_environment(root, source, packages, harness):
    """Hermes's dependencies. The package's own version is a placeholder."""
    state = root / "installs" / hashlib.sha256(str(source).encode()).hexdigest()[:16]
    environment = state / "environments/g1"
    site = environment / Path(*packages.parts[-3:])
    metadata = "Metadata-Version: 2.1\nName: hermes-agent\nVersion: 0.0.0\n"
    vacate(site / "hermes_agent-0.0.0.dist-info/METADATA").write_text(metadata)
    vacate(site / "dependencies.pth").write_text(f"{packages}\n")
    for path in harness.glob("browser_harness*"):
        vacate(site / path.name).symlink_to(path)
    facts = {"schema": 1, "packages": {"venv": {"environment": str(environment)}}}
    vacate(state / "facts.json").write_text(json.dumps(facts))


def make_store(store, python, browser):
    """Returns the store's Python, which has no packages of its own."""
    facts = {"python": {"entry": "python-3", "version": "3"}}
    if browser:
        facts["chromium"] = {"entry": "chromium-1208", "version": "1208"}
        write_command(store / "chromium-1208/chrome-linux64/chrome", os.path.abspath(browser))
    vacate(store / "facts.json").write_text(json.dumps({"schema": 1, "packages": facts}))
    link = vacate(store / "python-3/bin/python3")
    link.symlink_to(python.resolve())
    return link


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="Hermes's root folder, usually ~/.hermes")
    parser.add_argument("--unseen", action="store_true", help="be 0.25.0, with new names in the browser code")
    parser.add_argument("--browser", type=Path, help="a Chromium for the store, which otherwise has none")
    parser.add_argument("--command", type=Path, help="where to put `hermes` (default: ROOT/bin/hermes)")
    parser.add_argument("--harness", type=Path, default=TOOLS / "harness", help="browser-harness's folder")
    options = parser.parse_args()
    root, harness = options.root.resolve(), options.harness.resolve()
    source, packages = root / "hermes-agent", next(TOOLS.glob("venv/lib/*/site-packages"), None)
    if not packages or not (harness / "browser_harness").is_dir():
        parser.error("Hermes or browser-harness is missing: run scripts/install-tools")
    if source.exists():
        parser.error(f"{source} already exists")

    link_release(packages, source)
    lay_over(source, unseen_names() if options.unseen else {})
    version = "0.25.0" if options.unseen else "0.23.0"
    stamp = {"baseVersion": version, "commit": "5" * 40, "source": "git", "updateMechanism": "self"}
    (source / "install-stamp.json").write_text(json.dumps(stamp))
    make_environment(root, source, packages, harness)
    python = make_store(root / "tools", TOOLS / "venv/bin/python", options.browser)

    launcher, command = source / ".hermes/bin/hermes", options.command or root / "bin/hermes"
    write_command(launcher, python, "-I", "-c", LAUNCHER.format(source=str(source)))
    write_command(command, launcher)
    print(command)


if __name__ == "__main__":
    main()
