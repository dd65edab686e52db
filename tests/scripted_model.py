"""An OpenAI-compatible endpoint on loopback that says what it is told to. It tests plumbing only.

with ScriptedModel(lambda prompt: "```python\\ndef f(): ...\\n```") as model:
    settings = Settings(model="scripted", base_url=model.url)
"""

import json
import select
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Stream:
    """A reply with something unusual about it. A plain string is an ordinary reply."""

    text: str = ""
    finish_reason: str | None = "stop"  # None drops the connection in mid-reply
    reasoning: str = ""  # sent in a field of its own, before the text
    usage: bool = True
    stall: bool = False  # after the text, say nothing more until the client hangs up
    streamed: bool = True  # False ignores `stream`, and sends one JSON object


@dataclass
class Refusal:
    status: int
    message: str = "refused"
    param: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A 200 with exactly this body."""

    body: str
    stall: bool = False


class Silence:
    """Send nothing, not even headers, until the client hangs up."""


class ScriptedModel:
    """`reply(prompt)` gets all the messages' text. `refuse(body)` may return a `Refusal` first."""

    def __init__(self, reply, refuse=lambda body: None):
        self.reply = reply
        self.refuse = refuse
        self.requests = []
        self.keys = []
        self.hung_up = threading.Event()  # a client closed a stalled connection
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    @property
    def prompts(self):
        return [prompt_of(body) for body in self.requests]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def prompt_of(body):
    return "\n\n".join(message["content"] for message in body["messages"])


def fenced(code):
    return f"```python\n{code.rstrip()}\n```"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(body)
        model.keys.append(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if self.path != "/v1/chat/completions":
            reply = Refusal(404, "Not Found")
        else:
            reply = model.refuse(body) or model.reply(prompt_of(body))
        try:
            if isinstance(reply, Refusal):
                error = {"message": reply.message, "param": reply.param}
                self.send_json(reply.status, {"error": error}, reply.headers)
            elif isinstance(reply, Raw):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(reply.body.encode())
                if reply.stall:
                    self.wait_for_hang_up()
            elif isinstance(reply, Silence):
                self.wait_for_hang_up()
            else:
                self.send_reply(Stream(reply) if isinstance(reply, str) else reply, body)
        except OSError:
            model.hung_up.set()

    def send_reply(self, reply, body):
        used = {"prompt_tokens": len(prompt_of(body)) // 4, "completion_tokens": len(reply.text)}
        used["completion_tokens"] //= 4
        used["total_tokens"] = sum(used.values())
        if not (reply.streamed and body.get("stream")):
            message = {"role": "assistant", "content": reply.text}
            choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
            self.send_json(200, {"choices": [choice], "usage": used if reply.usage else None}, {})
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, text in (("reasoning_content", reply.reasoning), ("content", reply.text)):
            for start in range(0, len(text), 40):
                self.send_event([{"index": 0, "delta": {name: text[start : start + 40]}}])
        if reply.stall:
            self.wait_for_hang_up()
        elif reply.finish_reason:
            self.send_event([{"index": 0, "delta": {}, "finish_reason": reply.finish_reason}])
            if reply.usage and body.get("stream_options"):
                self.send_event([], usage=used)
            self.wfile.write(b"data: [DONE]\n\n")

    def send_event(self, choices, **more):
        chunk = {"object": "chat.completion.chunk", "choices": choices, **more}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def send_json(self, status, value, headers):
        data = json.dumps(value).encode()
        self.send_response(status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data), **headers}
        for name, header in headers.items():
            self.send_header(name, str(header))
        self.end_headers()
        self.wfile.write(data)

    def wait_for_hang_up(self):
        while not self.server.model.closing.is_set():
            if select.select([self.connection], [], [], 0.05)[0]:
                self.server.model.hung_up.set()
                return

    def log_message(self, *arguments):
        pass
