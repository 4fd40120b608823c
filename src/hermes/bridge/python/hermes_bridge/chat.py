"""The slow way to Hermes's tools: `hermes chat` itself, under the guards, with a scripted model."""

from __future__ import annotations

import contextvars
import copy
import json
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any

from . import names
from .channel import Json, Unanswered
from .guards import Guards
from .scripted_model import ScriptedModel
from .settings import PrivateSettings


class Chat:
    """One chat in a thread of this process. It starts when it is first needed."""

    def __init__(self, settings: PrivateSettings, guards: Guards) -> None:
        self._settings = settings
        self._guards = guards
        self._toolsets = copy.deepcopy(settings.get("platform_toolsets"))
        self._model: ScriptedModel | None = None
        self._tools: list[str] = []
        self._ending = "it printed no error"

    def toolsets_of(self, platform: str) -> Any:
        return self._toolsets.get(platform) if isinstance(self._toolsets, dict) else None

    def tools(self, platform: str) -> list[str]:
        """What the model is offered on the platform that was asked about first."""
        return self._tools_with(self.toolsets_of(platform))

    def _tools_with(self, toolsets: Any) -> list[str]:
        if self._model is None:
            self._settings.set("platform_toolsets", "cli", to=toolsets)
            self._model = self._start()
            request = self._model.requests.get()
            if request is None and not self._model.was_asked:
                raise self._ended()
            self._tools = [tool["function"]["name"] for tool in (request or {}).get("tools", [])]
        return self._tools

    def call(self, tool: str, args: Json) -> Any:
        if tool not in self._tools_with(["browser", "terminal"]) or self._model is None:
            raise Unanswered(f"`hermes chat` does not offer {tool}")
        # What the chat tried as it started has nothing to do with this call.
        self._guards.refused.clear()
        self._guards.network.wanted.clear()
        self._model.call(tool, args)
        request = self._model.requests.get()
        if request is None:
            self._model.requests.put(None)
            raise self._ended()
        results = (message for message in reversed(request["messages"]) if message["role"] == "tool")
        return _parse(str(next(results)["content"]))

    def _start(self) -> ScriptedModel:
        model = ScriptedModel()
        self._guards.network.own_ports.add(model.port)
        self._settings.use_model(model.url)
        self._settings.save()
        # Only the main thread may set a handler, and the doctor ends this process in any case.
        setattr(signal, "signal", lambda *_: signal.SIG_DFL)  # noqa: B010
        sys.argv = ["hermes", "chat", "-Q", "-q", "Open the page."]
        # The context holds the profile that is served.
        threading.Thread(target=contextvars.copy_context().run, args=(self._run, model), daemon=True).start()
        return model

    def _run(self, model: ScriptedModel) -> None:
        try:
            names.need("main")()
        except SystemExit as error:
            self._ending = f"it exited with {error.code}"
        except Exception as error:
            traceback.print_exc()
            self._ending = f"it raised {type(error).__name__}"
        finally:
            model.requests.put(None)

    def _ended(self) -> Unanswered:
        refused = "".join(f"; the doctor refused {what}" for what in dict.fromkeys(self._guards.refused))
        return Unanswered(f"`hermes chat` ended without an answer: {self._ending}{refused}")


def _parse(content: str) -> Any:
    """Hermes may put warnings for the model around a tool's JSON."""
    with suppress(ValueError):
        return json.JSONDecoder().raw_decode(content, content.index("{"))[0]
    return {"error": content}
