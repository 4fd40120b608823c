"""The request loop. The first request sets the probe up; each gets a `reply` or an `error`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from . import mcp, route, toolsets
from .boot import boot
from .browsing import Browsing
from .channel import Channel, describe
from .guards import Guards
from .spawns import Spawns


def serve() -> None:
    channel = Channel()
    try:
        _answer(channel)
    except BaseException as error:
        channel.complain(error)
        os._exit(1)
    # Hermes's exit hooks would end browsers that are not ours.
    os._exit(0)


def _answer(channel: Channel) -> None:
    requests = channel.requests()
    setup = next(requests)
    for private, real in setup["aliases"]:
        channel.alias(private, real)
    guards = Guards(setup["workspace"])
    spawns = Spawns(channel, setup["restraints"], guards.children)
    browsing = Browsing(channel, guards, spawns, setup["folder"])
    source = boot(setup)
    operations: dict[str, Callable[..., Any]] = {
        "route": lambda browser_keys: route.decide(source, browser_keys),
        "tools": toolsets.offered,
        "mcp": mcp.launches,
        "prepare": lambda **plan: browsing.prepare(source, plan),
        "call": browsing.call,
        "helper": browsing.helper,
        "supervisor": browsing.supervisor,
    }
    for request in requests:
        try:
            channel.send(id=request["id"], reply=operations[request["op"]](**request["args"]))
        except Exception as error:
            channel.send(id=request["id"], error=describe(error))
