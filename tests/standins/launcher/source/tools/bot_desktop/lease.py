"""Whether a person has taken over the bot's screen. A lease that cannot be read says yes."""

import json

from hermes_constants import get_hermes_home


class HumanHasControl(RuntimeError):
    pass


def human_holds(profile_key=None):
    try:
        return json.loads((get_hermes_home() / "bot-desktop/lease.json").read_text())["holder"] != "agent"
    except FileNotFoundError:
        return False
    except (OSError, ValueError, KeyError, TypeError):
        return True


def assert_agent_may_act(profile_key=None):
    if human_holds():
        raise HumanHasControl("A human has taken over this desktop. Wait until they hand control back.")
