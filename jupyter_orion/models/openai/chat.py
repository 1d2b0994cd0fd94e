"""The Chat Completions format. Replies are parsed leniently, since many servers deviate from it."""

import json
from collections.abc import Sequence
from typing import Any

from jupyter_orion.models.base import CutOff, Message, Reply, ReplyOptions, ToolSpec
from jupyter_orion.models.wire import (
    CACHE_MARK,
    ErrorInStream,
    Json,
    PartialCall,
    arguments_text,
    token_count,
    well_formed_turns,
    without_blanks,
)

_CUT_OFF: dict[str, CutOff] = {"length": "length", "content_filter": "filter"}
_ECHOED = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")
_FAILURES = ("error", "abort", "aborted", "insufficient_system_resource", "network_error")


class ChatCompletions:
    path = "/chat/completions"

    def __init__(self, *, marks_cache: bool = False) -> None:
        self._marks_cache = marks_cache

    def request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], options: ReplyOptions) -> Json:
        sent = [_message(message) for message in well_formed_turns(messages)]
        for marked in (sent[0], sent[-1]) if self._marks_cache else ():
            content = marked["content"]
            *parts, last = content if isinstance(content, list) else [{"type": "text", "text": content}]
            marked["content"] = [*parts, last | CACHE_MARK] if content else content
        body: Json = {"messages": sent, "stream_options": {"include_usage": True}}
        body |= without_blanks({"reasoning_effort": options.reasoning_effort, "max_tokens": options.max_tokens})
        if tools:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in tools]
        return body

    def reader(self) -> _Reader:
        return _Reader()


def _message(message: Message) -> Json:
    # The same model may have been called in another format before, whose echo has other keys and a list of reasoning.
    echo = {key: value for key, value in message.echo.items() if key in _ECHOED}
    if isinstance(echo.get("reasoning"), list):
        del echo["reasoning"]
    sent: Json = {"role": message.role, "content": message.text, **echo}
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
        self._cut_off: CutOff | None = None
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
            self.finished, self._cut_off = True, _CUT_OFF.get(reason)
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
        if details := self._echo.get("reasoning_details"):
            self._echo["reasoning_details"] = _joined(details)
            self._echo.pop("reasoning", None)  # The same text, without its signature.
        message = Message(role="assistant", text="".join(self._text), calls=calls, model=model, echo=self._echo)
        usage = self._usage
        read, written, total = (token_count(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
        cached, stored = (token_count(usage, "prompt_tokens_details", f"{n}_tokens") for n in ("cached", "cache_write"))
        # Gemini counts its thinking only in the total.
        written = max(written, total - read) if read else written
        cost = usage.get("cost") if isinstance(usage.get("cost"), float) and 0 < usage["cost"] < 1e6 else None
        return Reply(message, read, written, cached, self._cut_off, stored, cost)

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


def _joined(fragments: list[Json]) -> list[Json]:
    """OpenRouter streams a block of reasoning in pieces, the last of which has the signature of the whole."""
    blocks: list[Json] = []
    for piece in fragments:
        last = blocks[-1] if blocks else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        if key and not last.get("signature") and all(last.get(name) == piece.get(name) for name in ("type", "index")):
            last |= without_blanks(piece) | {key: (last.get(key) or "") + (piece.get(key) or "")}
        else:
            blocks.append(dict(piece))
    return blocks


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return str(content or "")
