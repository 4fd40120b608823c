"""Whether the browser runs on this host, in the terminal's sandbox, or nowhere."""

from typing import NamedTuple

from hermes_cli.config import load_config

GATEWAY, TERMINAL, REFUSED = "gateway", "terminal", "refused"
_STREAM_BACKENDS = ("docker", "ssh")


class Placement(NamedTuple):
    where: str
    backend: str
    reason: str = ""


def resolve():
    from tools.terminal_tool import _get_env_config

    backend = _get_env_config()["env_type"]
    if backend == "local" or (load_config().get("bot_desktop") or {}).get("placement") == GATEWAY:
        return Placement(GATEWAY, backend)
    if backend in _STREAM_BACKENDS:
        return Placement(TERMINAL, backend)
    reason = (
        f"terminal.backend is {backend}, which cannot host a screen yet. On this host the browser would be "
        "outside the sandbox you chose. Set bot_desktop.placement: gateway to allow that explicitly."
    )
    return Placement(REFUSED, backend, reason)


def terminal_environment(*, create=True):
    """Starts the container, or logs in by ssh."""
    from tools.terminal_tool import terminal_tool

    return terminal_tool("true") if create else None
