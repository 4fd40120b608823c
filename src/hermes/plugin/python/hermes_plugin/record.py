"""What the plugin has seen in this process, for the doctor to read.

The record is a released format: fields may be added, and any other change needs a new FORMAT.
It holds no chat text, no argument or result of a call, and no secret.
"""

from __future__ import annotations

import json
import os
import threading
import time
from collections import deque
from typing import Any

from . import caches, names, variables
from .agents import Agent, Toolsets
from .changes import watched_places
from .installation import Installation
from .outcomes import Outcome
from .record_file import RecordFile

Json = dict[str, Any]

FORMAT = 1
MOST_BYTES = 64 * 1024
MOST_CONVERSATIONS = 100
MOST_EVENTS = 20
LONGEST_NAME = 128
NEEDED_NAMES = ("plugin.build_tool_list", "memory.finds_chromium", "memory.helper_is_cached")


class Conversation:
    def __init__(self, session_id: str) -> None:
        self.session_id = session_id[:LONGEST_NAME]
        self.platform = ""
        self.toolsets = Toolsets(None, [])
        self._agent_identity: int | None = None
        self.browser_tools: list[str] = []
        # Those that the model reaches through Hermes's tool search.
        self.deferred_tools: list[str] = []
        self.is_granted = False
        # When Hermes was last asked afresh, if it still had no browser to offer.
        self.refused_at: float | None = None
        # The agent and the round of that refusal.
        self.last_refused_look: tuple[int, int] | None = None
        # Whether its latest browser call found no helper or no browser.
        self.lacked_program = False
        self.was_told = False

    def observe(self, agent: Agent) -> None:
        if self._agent_identity != agent.identity:
            self._agent_identity, self.deferred_tools = agent.identity, []
        self.platform, self.toolsets = agent.platform, agent.toolsets
        self.browser_tools = sorted({*agent.browser_tools(), *self.deferred_tools})

    def describe(self) -> Json:
        refusal = {"at": self.refused_at, **self.toolsets._asdict()}
        return {
            "session_id": self.session_id,
            "platform": self.platform[:LONGEST_NAME],
            "browser_tools": self.browser_tools,
            "is_granted": self.is_granted,
            "refusal": refusal if self.refused_at and self.is_granted else None,
        }


class Record:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._file = RecordFile(installation.home)
        self._lock = threading.RLock()
        self._loaded_at = time.time()
        # The one that was used last comes last.
        self._conversations: dict[str, Conversation] = {}
        self._calls: deque[Json] = deque(maxlen=MOST_EVENTS)
        self._healings: deque[Json] = deque(maxlen=MOST_EVENTS)
        self._saved: Json | None = None
        self.is_isolated = bool(os.environ.get(names.spelling("plugin.isolation_variable")))
        # Whether it could do its work at the latest turn. None before the first.
        self.reaches_agents: bool | None = None

    def conversation(self, session_id: str) -> Conversation:
        with self._lock:
            found = self._conversations.pop(session_id, None) or Conversation(session_id)
            self._conversations[session_id] = found
            if len(self._conversations) > MOST_CONVERSATIONS:
                del self._conversations[next(iter(self._conversations))]
            return found

    def note_call(self, session_id: str, tool: str, outcome: Outcome) -> None:
        with self._lock:
            self._calls.append({**_event(session_id), "tool": tool[:LONGEST_NAME], "outcome": outcome})
            if conversation := self._conversations.get(session_id):
                conversation.lacked_program = outcome == "no-browser"

    def note_healing(self, session_id: str, added: list[str]) -> None:
        """Hermes has said yes, so the other conversations need only their next turn."""
        with self._lock:
            self._healings.append({**_event(session_id), "added": added})
            for conversation in self._conversations.values():
                conversation.refused_at = None

    def begin(self) -> None:
        self._file.remove_those_of_dead_processes()
        self.save()

    def save(self) -> None:
        """A turn that changes nothing writes nothing."""
        with self._lock:
            record = self._contents()
            if record != self._saved or not self._file.exists():
                self._file.write(_within_bound(record))
                self._saved = record

    def end(self) -> None:
        with self._lock:
            self._file.remove()

    def _contents(self) -> Json:
        plain, hidden = variables.describe(self._installation.variables)
        # These two lists take time to make, and explain only a fault.
        has_call_failed = bool(self._calls) and self._calls[-1]["outcome"] != "worked"
        is_waiting = any(conversation.refused_at for conversation in self._conversations.values())
        return {
            "format": FORMAT,
            "version": self._installation.version,
            "revision": self._installation.revision,
            "pid": os.getpid(),
            "loaded_at": self._loaded_at,
            "is_isolated": self.is_isolated,
            "reaches_agents": self.reaches_agents,
            "missing_names": [key for key in NEEDED_NAMES if names.is_missing(key)],
            "memory": {**caches.describe(), "variables": plain},
            "hidden_variables": hidden,
            "plugins": caches.loaded_plugins() if has_call_failed else [],
            "conversations": {key[:LONGEST_NAME]: one.describe() for key, one in self._conversations.items()},
            "watched": watched_places(self._installation.home) if is_waiting else [],
            "calls": list(self._calls),
            "healings": list(self._healings),
        }


def _event(session_id: str) -> Json:
    return {"at": time.time(), "session_id": session_id[:LONGEST_NAME]}


def _within_bound(record: Json) -> bytes:
    """Leaves out the conversations that were used longest ago, until the record fits."""
    conversations = list(record["conversations"].values())
    while True:
        text = json.dumps({**record, "conversations": conversations}, separators=(",", ":"), default=list)
        if len(text) <= MOST_BYTES:
            return text.encode()
        if not conversations:
            raise ValueError("the record is too large")
        conversations = conversations[len(conversations) // 4 + 1 :]
