TOOLSETS = {"browser": {"browser_exec"}, "terminal": {"terminal"}}


def get_toolset_names():
    return list(TOOLSETS)
