"""The private copy of the settings. It is the first guard: what it does not name, no release will use."""

from __future__ import annotations

import copy
import json
import os
import re
from pathlib import Path
from typing import Any

from .channel import Json

# The variables that hold the real value of one that the doctor has moved start with this.
REAL_PREFIX = "HERMES_BROWSER_REAL_"
# These lead to a browser of the user's, or to one that costs money.
_ROUTE_KEYS = ("cdp_url", "use_gateway", "user_data_dir", "real_profile_autoclose")
_ROUTE_VARIABLES = re.compile("B[HU]_|BROWSER_CDP_URL|(BROWSER_USE|BROWSERBASE|FIRECRAWL|TOOL_GATEWAY)_")
# A chat would use these to reach a model, a server or a memory store of the user's.
_CHAT_SECTIONS = (
    "auxiliary",
    "custom_providers",
    "fallback_model",
    "fallback_providers",
    "mcp_servers",
    "memory",
    "providers",
    "secrets",
)


class PrivateSettings:
    def __init__(self, setup: Json) -> None:
        self._folder = Path(setup["folder"])
        self._homes = [Path(home) for home in (setup["served_home"], os.environ["HERMES_HOME"]) if home]
        self._moved: dict[str, str | None] = setup["moved_variables"]
        self.home = self._homes[0]
        self._own: Json = self._with_real_references(setup["config"])
        self._overlay: Json = self._with_real_references(setup["managed_config"])

    def keep_references(self) -> None:
        """Where a file says `${HERMES_HOME}`, it means the real one. So it is with all that we move."""
        set_variables({REAL_PREFIX + name: value for name, value in self._moved.items()})
        for path in (home / name for home in self._homes for name in (".env", "config.yaml")):
            if path.exists():
                path.write_bytes(self._rename_references(path.read_bytes()))

    def get(self, *path: str) -> Any:
        """The value of a key, as the files have it."""
        overlaid = _at(self._overlay, path)
        return _at(self._own, path) if overlaid is None else overlaid

    def set(self, *path: str, to: Any) -> None:
        """None removes the key."""
        *parents, key = path
        if isinstance(overlaid := _at(self._overlay, tuple(parents)), dict):
            overlaid.pop(key, None)
        section = self._own
        for name in parents:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        if to is None:
            section.pop(key, None)
        else:
            section[key] = copy.deepcopy(to)

    def point_at(self, plan: Json, scope: dict[str, str]) -> None:
        """Leaves only the browser that `plan` names. `scope` holds the variables of a served profile."""
        for key in _ROUTE_KEYS:
            self.set("browser", key, to=None)
        for variables in (os.environ, scope):
            for name in list(filter(_ROUTE_VARIABLES.match, variables)):
                del variables[name]
        # A login to Nous would select its cloud.
        for home in self._homes:
            (home / "auth.json").unlink(missing_ok=True)
        if plan["browser_switches"]:
            self.set("browser", "chromium_args", to=plan["browser_switches"])
        self.set("browser", "user_data_dir", to=plan["profile"])
        if user := plan["camofox_user"]:
            own = {"CAMOFOX_USER_ID": user, "CAMOFOX_SESSION_KEY": user}
            for variables in (os.environ, scope):
                variables.update(own, CAMOFOX_ADOPT_EXISTING_TAB="false")
            return
        self.set("browser", "cloud_provider", to="local")
        set_variables({"CAMOFOX_URL": None, "BROWSER_CDP_URL": plan["cdp_url"]})
        if plan["cdp_url"]:
            self.set("browser", "cdp_url", to=plan["cdp_url"])
            self.set("browser", "use_real_profile", to=None)

    def allow_loopback(self) -> None:
        """The doctor's own page stands for an ordinary site, so no rule about its address applies."""
        for section in ("browser", "security"):
            self.set(section, "allow_private_urls", to=True)
        blocklist = ("security", "website_blocklist", "domains")
        if isinstance(domains := self.get(*blocklist), list):
            self.set(
                *blocklist, to=[name for name in domains if not re.search(r"127\.|localhost", str(name))]
            )

    def use_model(self, url: str) -> None:
        """Makes a chat talk to the model at `url`, and to nothing else."""
        for section in _CHAT_SECTIONS:
            self.set(section, to=None)
        self.set("hooks", to={"pre_tool_call": self.get("hooks", "pre_tool_call") or []})
        model = {"provider": "custom", "default": "scripted", "base_url": url, "api_key": "none"}
        self.set("model", to={**model, "context_length": 1_000_000})
        self.set("agent", "max_turns", to=1000)
        self.set("tools", "tool_search", "enabled", to="off")
        self.set("security", "tirith_enabled", to=False)
        exempt = ",".join(
            filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
        )
        set_variables({"no_proxy": exempt, "NO_PROXY": exempt, "HERMES_TUI_GATEWAY_URL": None})

    def save(self) -> None:
        """JSON is YAML too. Every variable is loaded by now, and no `.env` may bring one back."""
        overlay = self._folder / "overlay"
        overlay.mkdir(exist_ok=True)
        os.environ["HERMES_MANAGED_DIR"] = str(overlay)
        for folder, config in ((overlay, self._overlay), (self.home, self._own)):
            (folder / "config.yaml").write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
        for home in self._homes:
            (home / ".env").write_bytes(b"")

    def _with_real_references(self, config: Json | None) -> Any:
        return json.loads(self._rename_references(json.dumps(config or {}).encode()))

    def _rename_references(self, text: bytes) -> bytes:
        reference = rf"(\$\{{(?:env:)?)(?=(?:{'|'.join(self._moved)})[:}}])"
        return re.sub(reference.encode(), rb"\g<1>" + REAL_PREFIX.encode(), text)


def set_variables(values: dict[str, str | None]) -> None:
    """None removes a variable."""
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _at(config: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        config = config.get(key) if isinstance(config, dict) else None
    return config
