"""What Hermes calls. No error gets from here to the bot."""

from __future__ import annotations

import atexit
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import callers, command, outcomes
from .agents import Agent, is_browser_tool, opens_pages
from .healer import Healer
from .installation import FOLDER, Installation
from .record import Conversation, Record

logger = logging.getLogger(__name__)

SKILL = "hermes-browser"
NO_TOOLS = (
    "Your browser tools are switched on, but a fault on this machine keeps them from you for now. "
    "If the user needs a web page"
)
NO_PROGRAM = (
    "Your last browser call failed because a program was missing on this machine. If that happens again"
)
# During a turn, Hermes hands a plugin's command to the model as text.
HINT = (
    "[{fault}, say so, do not guess at the cause, "
    "and offer the command {command} for the user to send once you have finished.{skill}]"
)
SKILL_HINT = f" The skill {SKILL}:{SKILL} lets you run that check yourself."
REMOVED = "The hermes-browser plugin was removed, so this command does nothing."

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
        self._record = Record(installation)
        self._healer = Healer(installation.home, self._record)

    def register(self, ctx: Any) -> None:
        """A release may lack any one of these, and the others still work."""
        with guarded("add its command"):
            command.register(ctx, self.browser_doctor)
        with guarded("add its skill"):
            ctx.register_skill(SKILL, FOLDER / "SKILL.md", "Find out why you cannot browse.")
        ctx.register_hook("pre_llm_call", self.before_turn)
        ctx.register_hook("post_tool_call", self.after_call)
        atexit.register(self._record.end)
        if hasattr(ctx, "on_unload"):
            ctx.on_unload(self._record.end)
        with guarded("keep its record"):
            self._record.begin()

    def before_turn(self, session_id: str = "", **_: object) -> dict[str, str] | None:
        hint = None
        with guarded("check a turn"):
            if self._installation.is_removed():
                return None
            hint = self._heal(str(session_id))
        with guarded("keep its record"):
            self._record.save()
        return {"context": hint} if hint else None

    def after_call(self, tool_name: str = "", session_id: str = "", **call: object) -> None:
        with guarded("record a call"):
            if not is_browser_tool(tool_name) or self._installation.is_removed():
                return
            if outcome := outcomes.of_call(
                tool_name, call.get("args"), call.get("result"), call.get("status")
            ):
                self._healer.after_call(str(session_id), outcome)
                self._record.note_call(str(session_id), tool_name, outcome)
                self._record.save()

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
                self._record.reaches_agents = False
                return None
            agent = Agent(found)
            if agent.is_copy():
                return None
            conversation = self._record.conversation(session_id)
            self._healer.before_turn(agent, conversation)
        except Exception:
            # The doctor must not promise a healing that fails.
            self._record.reaches_agents = False
            raise
        self._record.reaches_agents = True
        return _hint(agent, conversation)


def _hint(agent: Agent, conversation: Conversation) -> str | None:
    """A model without its browser invents a reason, unless it is told."""
    has_tools = opens_pages(conversation.browser_tools)
    can_browse = (has_tools and not conversation.lacked_program) or agent.has_other_browser()
    if can_browse or not conversation.is_granted or conversation.was_told:
        return None
    conversation.was_told = True
    return HINT.format(
        fault=NO_PROGRAM if has_tools else NO_TOOLS,
        command=command.as_typed_on(agent.platform),
        skill=SKILL_HINT if {"skill_view", "terminal"} <= agent.tools else "",
    )
