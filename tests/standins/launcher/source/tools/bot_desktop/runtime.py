from tools.bot_desktop import placement


def tool_placement():
    place = placement.resolve()
    if place.where == placement.REFUSED:
        raise RuntimeError(place.reason)
    if place.where == placement.TERMINAL:
        placement.terminal_environment()
    return place.where
