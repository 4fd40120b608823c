"""All that is left of this module. An old updater imports it."""


def warm_agent_browser_npx_cache(timeout=60.0):
    return False
