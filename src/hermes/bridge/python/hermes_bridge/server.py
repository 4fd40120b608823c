"""The request loop. The first request sets the bridge up, and each later one gets a result."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from . import hooks, links, mcp, questions, toolsets
from .boot import boot
from .browsing import Browsing
from .channel import Channel, Json, describe_error
from .children import Children
from .guards import Guards

Operations = dict[str, Callable[..., Any]]


def serve() -> None:
    # The process is short-lived, and looking for garbage would take a fifth of the time of its imports.
    gc.disable()
    channel = Channel()
    requests = channel.requests()
    try:
        operations = _set_up(channel, next(requests))
        for request in requests:
            channel.send(id=request["id"], result=_perform(operations[request["op"]], request["args"]))
    except BaseException as error:
        channel.send(fatal=describe_error(error))
    # Hermes's exit hooks would end browsers that are not ours.
    os._exit(0)


def _perform(operation: Callable[..., Any], args: Json) -> Json:
    try:
        return {"Ok": operation(**args)}
    except Exception as error:
        return {"Err": describe_error(error)}


def _set_up(channel: Channel, setup: Json) -> Operations:
    channel.alias(setup["private_root"], setup["real_root"])
    links.imitate(setup["missing_links"])
    guards = Guards(setup["workspace"])
    children = Children(channel, guards, setup["guard_variables"])
    children.install()
    guards.install()
    home = Path(setup["served_home"] or os.environ["HERMES_HOME"])
    release = boot(setup)
    browsing = Browsing(release, channel, guards, children, setup["folder"])
    remote_server = mcp.RemoteServer(release, guards)
    return {
        "questions": partial(questions.answer_all, release, home),
        "tools": partial(toolsets.offered, release),
        "user_unit": partial(questions.user_unit, release),
        "mcp_launches": partial(mcp.launches, release),
        "mcp_connect": remote_server.connect,
        "mcp_call": remote_server.call,
        "mcp_close": remote_server.close,
        "require": partial(hooks.require, release=release),
        "load_tools": browsing.load_tools,
        "prepare": browsing.prepare,
        "call": browsing.call,
        "helper": browsing.helper,
        "supervisor": browsing.supervisor,
    }
