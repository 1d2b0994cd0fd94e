"""The Chat Completions format. Replies are parsed leniently, since many servers deviate from it."""

import json
from collections.abc import Sequence
from typing import Any

from jupyter_orion.models.base import Message, Reply, ToolSpec
from jupyter_orion.models.openai.wire import (
    ErrorInStream,
    Json,
    PartialCall,
    arguments_text,
    token_count,
    well_formed_turns,
)

_ECHOED = ("reasoning_content", "reasoning_details", "extra_content")
_FAILURES = ("error", "abort", "aborted", "insufficient_system_resource", "network_error")


class ChatCompletions:
    path = "/chat/completions"

    def request(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
        body: Json = {
            "messages": [_message(message) for message in well_formed_turns(messages)],
            "stream_options": {"include_usage": True},
        }
        if tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in tools]
        return body

    def reader(self) -> _Reader:
        return _Reader()


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.text, **message.echo}
    if message.role == "tool":
        sent["tool_call_id"] = message.call_id
    elif message.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        sent["content"] = [{"type": "text", "text": message.text}, *images]
    elif message.calls:
        sent["content"] = message.text or None
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_text(call)},
            }
            | call.echo
            for call in message.calls
        ]
    return sent


class _Reader:
    def __init__(self) -> None:
        self.finished = False
        self._cut_off = False
        self._text: list[str] = []
        self._calls: list[PartialCall] = []
        self._echo: Json = {}
        self._usage: Json = {}

    def read(self, chunk: Json) -> str:
        self._usage = chunk.get("usage") or self._usage
        choice = (chunk.get("choices") or [{}])[0]
        if choice.get("error") or choice.get("finish_reason") in _FAILURES:
            raise ErrorInStream(choice.get("error") or f"Its reply ended early: {choice['finish_reason']}.")
        if reason := choice.get("finish_reason"):
            self.finished, self._cut_off = True, reason in ("length", "content_filter")
        delta = choice.get("delta") or choice.get("message") or {}
        for part in delta.get("tool_calls") or []:
            self._read_call(part)
        for key in _ECHOED:
            if value := delta.get(key):
                joins = isinstance(value, str | list) and key in self._echo
                self._echo[key] = self._echo[key] + value if joins else value
        text = _text_of(delta.get("content") or delta.get("refusal"))
        self._text.append(text)
        return text

    def reply(self, model: str) -> Reply:
        calls = [call.finish() for call in self._calls if call.arguments or not call.may_be_a_repeat]
        if self._cut_off and self._calls and calls and not self._calls[-1].arguments:
            calls[-1].arguments = None
        message = Message(role="assistant", text="".join(self._text), calls=calls, model=model, echo=self._echo)
        read, written = token_count(self._usage, "prompt_tokens"), token_count(self._usage, "completion_tokens")
        cached = token_count(self._usage, "prompt_tokens_details", "cached_tokens")
        return Reply(message, read, written, cached, self._cut_off)

    def _read_call(self, part: Json) -> None:
        function = part.get("function") or {}
        call = self._call_continued_by(part)
        # A name after complete arguments starts the next call, whatever its index says.
        if call is None or (function.get("name") and call.arguments and call.parsed_arguments() is not None):
            is_new_id = all(other.id != part.get("id") for other in self._calls)
            is_repeated = call is not None and call.name == function.get("name")
            call = PartialCall(
                id=part.get("id") or "" if is_new_id else "",
                sent_id=part.get("id"),
                index=part.get("index"),
                may_be_a_repeat=is_repeated,
            )
            self._calls.append(call)
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.echo |= {key: part[key] for key in _ECHOED if part.get(key)}

    def _call_continued_by(self, part: Json) -> PartialCall | None:
        newest_first = self._calls[::-1]
        is_named = (part.get("function") or {}).get("name")
        if part.get("id") and is_named:
            return next((call for call in newest_first if call.sent_id == part["id"]), None)
        by_id = (call for call in newest_first if part.get("id") and call.sent_id == part["id"])
        by_index = (call for call in newest_first if part.get("index") in (None, call.index))
        return next(by_id, None) or next(by_index, None)


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return str(content or "")
