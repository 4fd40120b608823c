import json
import sys
import time
from urllib.request import Request, urlopen

from websockets.sync.client import connect


def _find_cli():
    return [sys.executable, "-m", "browser_harness.run"]


def browser_exec(code, task_id):
    from tools.browser_launcher import launch_chromium

    port, error = launch_chromium(task_id)
    if error:
        return json.dumps({"error": error})
    tab = json.load(urlopen(Request(f"http://127.0.0.1:{port}/json/new", method="PUT")))
    output = []
    with connect(tab["webSocketDebuggerUrl"]) as socket:

        def cdp(method, **params):
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            return json.loads(socket.recv())["result"]

        def js(expression):
            return cdp("Runtime.evaluate", expression=expression)["result"].get("value")

        def wait_for_load():
            while js("document.readyState") != "complete":
                time.sleep(0.1)

        helpers = {"js": js, "wait_for_load": wait_for_load, "print": output.append}
        exec(code, {**helpers, "goto_url": lambda url: cdp("Page.navigate", url=url)})
    return json.dumps({"success": True, "exit_code": 0, "output": "\n".join(output)})
