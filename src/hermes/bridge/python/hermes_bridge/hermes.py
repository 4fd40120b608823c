"""A fresh Hermes in this process, with every guard in place before any of its code runs."""

from __future__ import annotations

import os

from . import links, names
from .boot import boot
from .channel import Channel, Json
from .chat import Chat
from .children import Children
from .guards import Guards
from .settings import PrivateSettings
from .tools import Tools


class Hermes:
    def __init__(self, channel: Channel, setup: Json) -> None:
        names.TABLE.update(setup["names"])
        channel.alias(setup["private_root"], setup["real_root"])
        links.imitate(setup["missing_links"])
        self.channel = channel
        self.guards = Guards(setup["workspace"])
        self.children = Children(channel, self.guards, setup["guard_variables"])
        self.children.install()
        self.guards.install()
        self.settings = PrivateSettings(setup)
        self.settings.keep_references()
        self.release = boot(setup)
        named = (
            self.settings.get("browser", "executable_path"),
            os.environ.get("AGENT_BROWSER_EXECUTABLE_PATH"),
        )
        self.children.named_browsers = tuple(str(path) for path in named if path)
        self.tools = Tools(self.release, Chat(self.settings, self.guards))
