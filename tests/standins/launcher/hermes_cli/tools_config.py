PLATFORMS = {"cli": {}}
CONFIGURABLE_TOOLSETS = []


def _get_platform_tools(config, platform):
    return set(config["platform_toolsets"][platform])
