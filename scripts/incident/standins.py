"""What the demo cannot have for real without a key: a model and a chat network."""

from __future__ import annotations

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

WAIT_SECONDS = 120
HEADLINE = "The tea is ready"

Json = dict[str, Any]


def next_message(request: Json, page: str) -> Json:
    """A model that opens the page if Hermes offers it a browser, and says how that went."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        has_loaded = HEADLINE in last["content"]
        return {"content": f'The page says "{HEADLINE}".' if has_loaded else "The page did not open."}
    if all(tool["function"]["name"] != "browser_navigate" for tool in request.get("tools", [])):
        return {"content": "I have no browser tools."}
    function = {"name": "browser_navigate", "arguments": json.dumps({"url": page})}
    return {"tool_calls": [{"index": 0, "id": "call", "type": "function", "function": function}]}


class ModelAndPage(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/page":
            self.answer("text/html", f"<h1>{HEADLINE}</h1>")
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in request:
            self.send_error(404)
            return
        message = {"role": "assistant", **next_message(request, f"http://{self.headers['Host']}/page")}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "finish_reason": finish, "message": message, "delta": message}
        reply = json.dumps({"id": "reply", "model": "scripted", "choices": [choice]})
        if request.get("stream"):
            self.answer("text/event-stream", f"data: {reply}\n\ndata: [DONE]\n\n")
        else:
            self.answer("application/json", reply)

    def answer(self, kind: str, body: str) -> None:
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n{body}".encode())

    def log_message(self, *_: object) -> None:
        pass


def serve_model() -> str:
    """Returns its address. It runs until the program ends."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), ModelAndPage)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


class Irc:
    """A chat network with one user, and room for one bot."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(WAIT_SECONDS)
        self.port: int = self._listener.getsockname()[1]

    def welcome_bot(self) -> None:
        self._bot, _ = self._listener.accept()
        self._bot.settimeout(WAIT_SECONDS)
        self._lines = self._bot.makefile(encoding="utf-8")
        next(line for line in self._lines if line.startswith("USER"))
        self._bot.sendall(b":irc 001 bot :welcome\r\n")

    def ask(self, text: str) -> str:
        """Returns the model's answer, without Hermes's own notices."""
        self._bot.sendall(f":you!you@home PRIVMSG bot :{text}\r\n".encode())
        said = (line.partition(" :")[2].strip() for line in self._lines)
        return next(words for words in said if words.startswith(("I have", "The page")))
