"""What Hermes calls. No error gets from here to the bot."""

from __future__ import annotations

import atexit
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import callers, command
from .agents import Agent, opens_pages
from .healer import Healer
from .installation import FOLDER, Installation
from .witness import Conversation, Outcome, Witness

logger = logging.getLogger(__name__)

SKILL = "hermes-browser"
HINT = (
    "[Your browser tools are switched on, but a fault on this machine keeps them from you for now: "
    "if the user needs a web page, say so, do not guess at the cause, "
    "and offer the command /browser-doctor.{}]"
)
SKILL_HINT = f" The skill {SKILL}:{SKILL} lets you run that check yourself."
REMOVED = "The hermes-browser plugin was removed, so this command does nothing."

# A result that worked can quote anything, but not at its very start.
FAILURE = re.compile(r'\s*(?:\{\s*"(?:error|success": false)|Error executing tool)')
MISSING_PROGRAM = re.compile(r"Chromium[^.\n]* is missing|agent-browser CLI not found")
READ_OF_RESULT = 2000

_failed_parts: set[str] = set()


@contextmanager
def guarded(part: str) -> Iterator[None]:
    """Catches every error, and logs the first of each part."""
    try:
        yield
    except Exception:
        if part not in _failed_parts:
            _failed_parts.add(part)
            logger.warning("hermes-browser could not %s. This is logged only once.", part, exc_info=True)


def register_all(ctx: Any) -> None:
    with guarded("start"):
        Plugin(Installation()).register(ctx)


class Plugin:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._witness = Witness(installation)
        self._healer = Healer(installation.home, self._witness)

    def register(self, ctx: Any) -> None:
        """A release may lack any one of these, and the others still work."""
        with guarded("add its command"):
            command.register(ctx, self.browser_doctor)
        with guarded("add its skill"):
            ctx.register_skill(SKILL, FOLDER / "SKILL.md", "Find out why you cannot browse.")
        ctx.register_hook("pre_llm_call", self.before_turn)
        ctx.register_hook("post_tool_call", self.after_call)
        atexit.register(self._witness.end)
        if hasattr(ctx, "on_unload"):
            ctx.on_unload(self._witness.end)
        with guarded("keep its record"):
            self._witness.begin()

    def before_turn(self, session_id: str = "", **_: object) -> dict[str, str] | None:
        hint = None
        with guarded("check a turn"):
            if self._installation.is_removed():
                return None
            hint = self._heal(str(session_id))
        with guarded("keep its record"):
            self._witness.save()
        return {"context": hint} if hint else None

    def after_call(self, tool_name: str = "", session_id: str = "", result: object = "", **_: object) -> None:
        with guarded("record a call"):
            if tool_name.startswith("browser_") and not self._installation.is_removed():
                outcome = _outcome(result)
                self._healer.after_call(str(session_id), outcome)
                self._witness.note_call(str(session_id), tool_name, outcome)
                self._witness.save()

    async def browser_doctor(self, _arguments: str = "") -> str:
        """What the user wrote after the command is never used."""
        with guarded("run the doctor"):
            if self._installation.is_removed():
                return REMOVED
            import asyncio

            platform = callers.platform_of_command()
            # The answer may promise the browser for the next message.
            self._healer.look_at_next_turn()
            return await asyncio.to_thread(command.answer, self._installation, platform)
        return command.FAILED

    def _heal(self, session_id: str) -> str | None:
        """Returns what to tell the model."""
        try:
            found = callers.agent_of(session_id)
            if found is None:
                self._witness.reaches_agents = False
                self._healer.free_calls()
                return None
            agent = Agent(found)
            if agent.is_copy():
                return None
            conversation = self._witness.conversation(session_id)
            self._healer.before_turn(agent, conversation)
        except Exception:
            # The doctor must not promise a healing that fails.
            self._witness.reaches_agents = False
            raise
        self._witness.reaches_agents = True
        return _hint(agent, conversation)


def _hint(agent: Agent, conversation: Conversation) -> str | None:
    """A model without its browser invents a reason, unless it is told."""
    can_browse = opens_pages(conversation.browser_tools) or agent.has_other_browser()
    if can_browse or not conversation.is_granted or conversation.was_told:
        return None
    conversation.was_told = True
    return HINT.format(SKILL_HINT if {"skill_view", "terminal"} <= agent.tools else "")


def _outcome(result: object) -> Outcome:
    start = result[:READ_OF_RESULT] if isinstance(result, str) else ""
    if not FAILURE.match(start):
        return "worked"
    return "no-browser" if MISSING_PROGRAM.search(start) else "failed"
