"""A scripted model server on loopback, for Chat Completions, Responses and Messages."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from support import messages_api

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}
_call_numbers = count(1)


@dataclass
class Turn:
    """A well-behaved reply, in whichever format was asked for."""

    text: str = ""
    calls: list = field(default_factory=list)
    hold: threading.Event | None = None
    """If given, the stream stalls before its last word until this is set."""

    def __add__(self, other):
        return Turn(self.text + other.text, self.calls + other.calls)


@dataclass
class Raw:
    """Exactly these chunks."""

    chunks: list
    done: bool = True
    content_type: str = "text/event-stream"


@dataclass
class Status:
    code: int
    body: object
    headers: dict = field(default_factory=dict)


def say(text, hold=None):
    return Turn(text, hold=hold)


def call(tool, /, **arguments):
    return Turn(calls=[(tool, json.dumps(arguments))])


def refuse(code, message, **headers):
    return Status(
        code, {"error": {"message": message}}, {key.replace("_", "-"): value for key, value in headers.items()}
    )


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def format(self):
        return "messages" if self.path.endswith(":streamRawPredict") else self.path.rpartition("/")[2]

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return self.messages[0]["content"]

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tools(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", [])}

    @property
    def results(self):
        return [message["content"] for message in self.messages if message["role"] == "tool"]


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.script()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def script(self, *replies, **by_agent):
        """`by_agent` answers prompts that start "You are NAME". A reply may be a function of the request."""
        self.requests = []
        self.replies = {"": list(replies), **{f"you are {name}": list(turns) for name, turns in by_agent.items()}}

    def requests_of(self, name):
        return [request for request in self.requests if request.system.lower().startswith(f"you are {name}")]

    def next_reply(self, request):
        with self.lock:
            self.requests.append(request)
            for fault in messages_api.faults(request) if request.format == "messages" else ():
                return refuse(400, fault)
            for fault in _tool_faults(request.body.get("tools", [])):
                return refuse(400, fault)
            system = str((request.body.get("messages") or request.body["input"])[0]["content"]).lower()
            replies = self.replies[max((key for key in self.replies if system.startswith(key)), key=len)]
            reply = replies.pop(0) if replies else refuse(400, "The script has run out.")
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self._start(200, {"Content-Type": "application/json"})
        loaded = [{"name": "small:latest", "context_length": 4096}] if self.server.requests else []
        listed = {"models": loaded} if self.path == "/api/ps" else {"data": [{"id": "small"}, {"id": "large"}]}
        if "anthropic-version" in self.headers:
            first = {"data": [{"id": "small"}], "has_more": True, "last_id": "small"}
            listed = {"data": [{"id": "large"}], "has_more": False} if self.path.endswith("after_id=small") else first
        self.wfile.write(json.dumps(listed).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.next_reply(request := Request(self.path, headers, body))
        with suppress(ConnectionError):
            if isinstance(reply, Status):
                self._start(reply.code, {"Content-Type": "application/json", **reply.headers})
                self.wfile.write(json.dumps(reply.body).encode())
                return
            self._start(200, {"Content-Type": getattr(reply, "content_type", "text/event-stream")})
            stream = {"responses": _events, "messages": _messages}.get(request.format, _chunks)
            chunks = reply.chunks if isinstance(reply, Raw) else stream(reply)
            for chunk in chunks:
                self.wfile.write(chunk if isinstance(chunk, bytes) else f"data: {json.dumps(chunk)}\n\n".encode())
            if getattr(reply, "done", stream is _chunks):
                self.wfile.write(b"data: [DONE]\n\n")

    def _start(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def _tool_faults(tools):
    """What the strictest providers refuse: Azure a long description, and Anthropic an unusual name."""
    for tool in (tool.get("function", tool) for tool in tools):
        if len(tool["description"]) > 1024:
            yield f"The description of {tool['name']} is too long"
        for name in (tool["name"], *(tool.get("parameters") or tool["input_schema"])["properties"]):
            if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
                yield f"{name} does not match the pattern"


def _words(turn):
    *first, last = turn.text.split(" ")
    yield from (f"{word} " for word in first)
    if turn.hold:
        turn.hold.wait(60)
    yield last


def _chunks(turn):
    yield from (delta(content=word) for word in _words(turn))
    for index, (name, arguments) in enumerate(turn.calls):
        start = {"index": index, "id": f"call_{next(_call_numbers)}", "function": {"name": name, "arguments": ""}}
        yield delta(tool_calls=[start])
        for part in (arguments[:5], arguments[5:]):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": part}}])
    yield delta("tool_calls" if turn.calls else "stop")
    yield {"choices": [], "usage": USAGE}


def _messages(turn):
    return messages_api.events(_words(turn), [(f"toolu_{next(_call_numbers)}", *one) for one in turn.calls])


def _events(turn):
    yield from ({"type": "response.output_text.delta", "delta": word} for word in _words(turn))
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
    if turn.text:
        output.append({"type": "message", "content": [{"type": "output_text", "text": turn.text}]})
    for name, arguments in turn.calls:
        output.append(
            {"type": "function_call", "call_id": f"call_{next(_call_numbers)}", "name": name, "arguments": arguments}
        )
    usage = {"input_tokens": USAGE["prompt_tokens"], "output_tokens": USAGE["completion_tokens"]}
    yield {"type": "response.completed", "response": {"status": "completed", "output": output, "usage": usage}}
