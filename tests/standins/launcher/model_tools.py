from tools.registry import registry
from toolsets import TOOLSETS


def get_tool_definitions(enabled_toolsets, quiet_mode):
    names = set().union(*(TOOLSETS[name] for name in enabled_toolsets))
    definitions = registry.get_definitions(names)
    return definitions if "terminal" in names else []


def handle_function_call(name, args, task_id):
    return registry.dispatch(name, args, task_id)
