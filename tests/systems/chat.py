"""A real gateway, between stand-ins for an IRC server and for a model that says what it is offered."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from machine import PATIENCE


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        has_browser = "browser_navigate" in json.dumps(request.get("tools"))
        message = {"role": "assistant", "content": f"offered: {has_browser}"}
        choice = {"index": 0, "finish_reason": "stop", "message": message, "delta": message}
        reply = json.dumps({"id": "r", "model": "stand-in", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {reply}\n\ndata: [DONE]\n\n" if request.get("stream") else reply).encode())

    def log_message(self, *_):
        pass


class Gateway:
    def __init__(self, machine, before_start=lambda: None):
        model = machine.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Model))
        threading.Thread(target=model.serve_forever, daemon=True).start()
        machine.addCleanup(model.shutdown)
        irc = machine.enterContext(socket.create_server(("127.0.0.1", 0)))
        irc.settimeout(PATIENCE)
        url = f"http://127.0.0.1:{model.server_port}/v1"
        machine.configure(
            model={"provider": "custom", "default": "m", "base_url": url, "context_length": 200_000}
        )
        machine.set_variables(OPENAI_API_KEY="sk-stand-in", IRC_SERVER="127.0.0.1", IRC_USE_TLS="false")
        machine.set_variables(IRC_PORT=irc.getsockname()[1], IRC_NICKNAME="bot", IRC_ALLOWED_USERS="grace")
        machine.set_variables(IRC_CHANNEL="#c", IRC_HOME_CHANNEL="#c")

        before_start()
        machine.start_hermes("gateway", "run")
        connection = machine.enterContext(irc.accept()[0])
        connection.settimeout(PATIENCE)
        self.lines = machine.enterContext(
            connection.makefile("rw", buffering=1, encoding="utf-8", newline="\r\n")
        )
        self.read_after("USER")
        self.say(":irc 001 bot :welcome")
        log = machine.home / "logs/agent.log"
        machine.eventually(lambda: b"Press Ctrl+C" in log.read_bytes())

    def offers_browser(self):
        self.say(":grace!g@h PRIVMSG bot :hello")
        return self.read_after("offered: ") == "True"

    def answer(self, command, sign):
        self.say(f":grace!g@h PRIVMSG bot :{command}")
        return self.read_after(sign)

    def say(self, line):
        print(line, file=self.lines, flush=True)

    def read_after(self, sign):
        return next(line.split(sign)[1].strip() for line in self.lines if sign in line)
