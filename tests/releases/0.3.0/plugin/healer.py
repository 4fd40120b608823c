"""Gives a conversation the browser tools that a fresh Hermes would give it, at the start of a turn."""

from __future__ import annotations

import threading
import time
from pathlib import Path

from . import caches, names
from .agents import Agent, name_of, opens_pages
from .changes import Watch
from .witness import Conversation, Outcome, Witness

# Later releases stop waiting for a hook after 30 seconds. The turn has begun by then, and must not change.
LONGEST_LOOK_SECONDS = 25.0


class Healer:
    def __init__(self, home: Path, witness: Witness) -> None:
        self._home = home
        self._witness = witness
        self._lock = threading.Lock()
        self._program_watch = Watch(home)
        self._list_watch = Watch(home)
        # How often the tool lists were forgotten. Each agent asks once after each time.
        self._round = 0
        self._knows_lists = True
        # A call may have failed before the plugin was loaded.
        self._has_call_failed = True
        self._has_forgotten_a_no = False

    def before_turn(self, agent: Agent, conversation: Conversation) -> None:
        self.free_calls()
        conversation.observe(agent)
        if opens_pages(conversation.browser_tools):
            conversation.is_granted, conversation.refused_at = True, None
            return
        conversation.is_granted = agent.is_granted(self._home)
        if conversation.is_granted and names.find("code.tool_definitions"):
            self._look_again(agent, conversation)

    def free_calls(self) -> None:
        """A tool that is offered can still fail on an old answer. To forget that changes no tool list."""
        with self._lock:
            if self._has_call_failed:
                caches.forget_npx()
            if caches.holds_a_no() and self._program_watch.is_due():
                caches.forget_programs()
                self._has_forgotten_a_no = True

    def after_call(self, session_id: str, outcome: Outcome) -> None:
        if outcome == "worked" and self._has_forgotten_a_no and not caches.holds_a_no():
            self._witness.note_healing(session_id, [])
        self._has_call_failed = outcome != "worked"
        self._has_forgotten_a_no = False

    def look_at_next_turn(self) -> None:
        self._program_watch.expire()
        self._list_watch.expire()

    def _look_again(self, agent: Agent, conversation: Conversation) -> None:
        look = agent.identity, self._forget_if_due()
        if look == conversation.last_look:
            return
        started = time.monotonic()
        # Where the lists cannot be dropped, a toolset that does not exist makes Hermes build a new one.
        offered, deferred = agent.fresh_browser_tools([] if self._knows_lists else [f"none-{self._round}"])
        if time.monotonic() - started > LONGEST_LOOK_SECONDS:
            return
        conversation.last_look, conversation.deferred_tools = look, deferred
        if opens_pages(map(name_of, offered)):
            self._witness.note_healing(conversation.session_id, agent.add(offered))
            self._has_forgotten_a_no = False
        conversation.observe(agent)
        conversation.refused_at = None if opens_pages(conversation.browser_tools) else time.time()

    def _forget_if_due(self) -> int:
        with self._lock:
            if self._list_watch.is_due():
                caches.forget_programs()
                caches.forget_route()
                self._knows_lists = caches.forget_tool_lists()
                self._round += 1
            return self._round
