"""A model on loopback that makes the tool calls that it is handed, and hands their results back."""

from __future__ import annotations

import json
import queue
import secrets
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from .channel import Json


class ScriptedModel:
    def __init__(self) -> None:
        # Each request that offers tools. None says that the chat has ended.
        self.requests: queue.Queue[Json | None] = queue.Queue()
        self.was_asked = False
        self._calls: queue.Queue[Json] = queue.Queue()
        self._server = ThreadingTCPServer(("127.0.0.1", 0), self._handler())
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def call(self, tool: str, args: Json) -> None:
        """Answers the request that is waiting."""
        function = {"name": tool, "arguments": json.dumps(args)}
        self._calls.put({"index": 0, "id": secrets.token_hex(6), "type": "function", "function": function})

    def _answer(self, request: Json) -> Json:
        self.was_asked = True
        # Hermes also asks for titles and summaries.
        if not request.get("tools"):
            return {"role": "assistant", "content": "Done."}
        self.requests.put(request)
        return {"role": "assistant", "content": None, "tool_calls": [self._calls.get()]}

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if not self.path.endswith("/chat/completions"):
                    self.send_error(404)
                    return
                request = json.loads(body)
                kind, text = _encode(answer(request), bool(request.get("stream")))
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_: Any) -> None:
                pass

        return Handler


def _encode(message: Json, as_stream: bool) -> tuple[str, str]:
    """The content type and the body of a reply in OpenAI's form."""
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "finish_reason": reason, "delta" if as_stream else "message": message}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    reply = json.dumps(
        {"id": "doctor", "model": "scripted", "created": 0, "usage": usage, "choices": [choice]}
    )
    if as_stream:
        return "text/event-stream", f"data: {reply}\n\ndata: [DONE]\n\n"
    return "application/json", reply
