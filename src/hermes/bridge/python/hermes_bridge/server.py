"""The request loop. The first request sets the bridge up, and each later one gets a result."""

from __future__ import annotations

import gc
import os
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from . import mcp, questions, route, toolsets, vision
from .browsing import Browsing
from .channel import Channel, Json, describe_error
from .hermes import Hermes

Operations = dict[str, Callable[..., Any]]


def serve() -> None:
    # The process is short-lived, and looking for garbage would take a fifth of the time of its imports.
    gc.disable()
    channel = Channel()
    requests = channel.requests()
    try:
        operations = _set_up(channel, next(requests))
        for request in requests:
            result = _perform(operations[request["op"]], request["args"])
            channel.send(answer={"id": request["id"], "result": result})
    except BaseException as error:
        traceback.print_exc()
        channel.send(fatal=describe_error(error))
    # Hermes's exit hooks would end browsers that are not ours.
    os._exit(0)


def _perform(operation: Callable[..., Any], args: Json) -> Json:
    try:
        return {"Ok": operation(**args)}
    except Exception as error:
        traceback.print_exc()
        return {"Err": describe_error(error)}


def _set_up(channel: Channel, setup: Json) -> Operations:
    if setup["debug"]:
        channel.show_errors()
    hermes = Hermes(channel, setup)
    browsing = Browsing(hermes, setup)
    session = route.ProviderSession(hermes)
    remote_server = mcp.RemoteServer(hermes.guards)
    return {
        "questions": partial(questions.answer_all, hermes),
        "watch_route": partial(route.watch, hermes),
        "tools": partial(toolsets.offered, hermes),
        "vision": partial(vision.describe, hermes),
        "user_unit": questions.user_unit,
        "mcp_launches": mcp.launches,
        "mcp_filter": mcp.apply_filters,
        "mcp_connect": remote_server.connect,
        "mcp_call": remote_server.call,
        "mcp_close": remote_server.close,
        "load_tools": hermes.tools.load_browser_tools,
        "open_session": session.open,
        "close_session": session.close,
        "prepare": browsing.prepare,
        "call": browsing.call,
        "helper": browsing.helper,
        "end_turn": browsing.end_turn,
        "supervisor": browsing.supervisor,
    }
