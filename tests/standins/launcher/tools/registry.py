"""A failed check would log "returned False" here."""

from tools.browser_use_cli import browser_exec


class Registry:
    def get_definitions(self, names):
        return [{"function": {"name": name}} for name in names]

    def get_all_tool_names(self):
        return ["browser_exec", "terminal"]

    def dispatch(self, name, args, task_id):
        return {"browser_exec": browser_exec}[name](args["code"], task_id)


registry = Registry()
