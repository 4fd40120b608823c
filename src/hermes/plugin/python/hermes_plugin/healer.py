"""Gives a conversation the browser tools that a fresh Hermes would give it, at the start of a turn."""

from __future__ import annotations

import threading
import time
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from . import caches, names, settings, shared, tool_lists
from .agents import Agent, name_of, opens_pages
from .changes import Watch
from .outcomes import Outcome
from .record import Conversation, Record

# Later releases stop waiting for a hook after 30 seconds. The turn has begun by then, and must not change.
LONGEST_LOOK_SECONDS = 25.0


class Healer:
    def __init__(self, home: Path, record: Record) -> None:
        self._home = home
        self._record = record
        self._lock = threading.Lock()
        self._program_watch = Watch(home)
        self._check_watch = Watch(home)
        self._settings_watch = Watch(home)
        # The conversation of each of Hermes's agents that has had a turn, and still exists.
        self._conversations: WeakKeyDictionary[Any, Conversation] = WeakKeyDictionary()
        # How often the checks were forgotten. Each agent asks once after each time.
        self._round = 0
        # A call may have failed before the plugin was loaded.
        self._has_call_failed = True
        self._has_forgotten_a_no = False

    def before_turn(self, agent: Agent, conversation: Conversation) -> None:
        deadline = time.monotonic() + LONGEST_LOOK_SECONDS
        with self._lock:
            self._conversations[agent.original] = conversation
        self._refresh_settings()
        if self._has_more_than_parent(agent):
            agent.remove_browser_tools()
        conversation.observe(agent)
        if opens_pages(conversation.browser_tools):
            conversation.is_granted, conversation.refused_at = True, None
            self._free_calls()
            return
        conversation.is_granted = False
        allowed = self._allowed_tools(agent)
        if opens_pages(allowed):
            conversation.is_granted = True
            self._look_again(agent, conversation, allowed, deadline)

    def after_call(self, session_id: str, outcome: Outcome) -> None:
        if outcome == "worked" and self._has_forgotten_a_no and not caches.holds_a_no():
            self._record.note_healing(session_id, [])
        self._has_call_failed = outcome != "worked"
        self._has_forgotten_a_no = False

    def look_at_next_turn(self) -> None:
        self._program_watch.expire()
        self._check_watch.expire()
        self._settings_watch.expire()

    def _refresh_settings(self) -> None:
        with self._lock:
            if not (names.find("plugin.reset_settings") and self._settings_watch.is_due()):
                return
            if not (settings.are_usable(self._home) and caches.forget_settings()):
                self._settings_watch.expire()

    def _allowed_tools(self, agent: Agent) -> set[str]:
        """Those that its own toolsets select, and that a new conversation in its place would have too."""
        own = tool_lists.selected_by(agent.toolsets)
        if not opens_pages(own):
            return set()
        if not agent.is_subagent():
            return own & tool_lists.selected_by(settings.toolsets_now(agent, self._home))
        parent = self._parent_of(agent)
        if parent is None:
            return set()
        return own & self._tools_of(parent) & self._allowed_tools(parent)

    def _has_more_than_parent(self, agent: Agent) -> bool:
        """Hermes builds a subagent from its parent's toolsets, with caches that the plugin has changed."""
        if not (shared.has_changed_cache() and agent.is_subagent() and opens_pages(agent.tools)):
            return False
        parent = self._parent_of(agent)
        if parent is None or opens_pages(self._tools_of(parent)):
            return False
        return opens_pages(tool_lists.selected_by(parent.toolsets))

    def _parent_of(self, agent: Agent) -> Agent | None:
        with self._lock:
            others = [Agent(other) for other in self._conversations if other is not agent.original]
        parents = [other for other in others if agent.is_child_of(other)]
        return parents[-1] if parents else None

    def _tools_of(self, agent: Agent) -> set[str]:
        return {*agent.tools, *self._conversations[agent.original].deferred_tools}

    def _free_calls(self) -> None:
        """A tool that is offered can still fail on an old answer. To forget that changes no tool list."""
        with self._lock:
            if self._has_call_failed:
                caches.forget_npx()
            if caches.holds_a_no() and self._program_watch.is_due():
                caches.forget_programs()
                self._has_forgotten_a_no = True

    def _look_again(
        self, agent: Agent, conversation: Conversation, allowed: set[str], deadline: float
    ) -> None:
        look = agent.identity, self._forget_if_due(allowed)
        if look == conversation.last_refused_look:
            return
        tools = tool_lists.browser_tools(agent, allowed)
        if time.monotonic() > deadline:
            return
        if not opens_pages(map(name_of, tools.every)):
            conversation.last_refused_look, conversation.refused_at = look, time.time()
            return
        if not agent.is_subagent():
            tool_lists.add_to_cached(agent.toolsets, tools)
        if opens_pages(map(name_of, tools.offered)):
            self._record.note_healing(conversation.session_id, agent.add(tools.offered))
            self._has_forgotten_a_no = False
        else:
            conversation.deferred_tools = [name_of(schema) for schema in tools.every]
        conversation.refused_at = None
        conversation.observe(agent)

    def _forget_if_due(self, allowed: set[str]) -> int:
        with self._lock:
            if self._check_watch.is_due():
                caches.forget_programs()
                caches.forget_route()
                caches.forget_failed_checks(allowed)
                self._round += 1
            return self._round
