"""The Messages format, with prompt caching and thinking blocks."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from jupyter_orion.models.base import CutOff, Message, Reply, ReplyOptions, ToolSpec
from jupyter_orion.models.wire import CACHE_MARK, Json, PartialCall, token_count, without_blanks

_MAX_TOKENS = 32_000  # The API has no default.
_THINKING = ("thinking", "redacted_thinking")
_CUT_OFF: dict[str, CutOff] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "filter"}


class Messages:
    def __init__(self, path: str) -> None:
        self.path = path

    def request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], options: ReplyOptions) -> Json:
        system = [block for message in messages if message.role == "system" for block in _text(message.text)]
        said = [
            (message.role == "assistant", list(_blocks(message))) for message in messages if message.role != "system"
        ]
        turns: list[Json] = [
            {"role": "assistant" if is_model else "user", "content": [block for _, blocks in group for block in blocks]}
            for is_model, group in groupby((pair for pair in said if pair[1]), key=lambda pair: pair[0])
        ]
        # The first mark serves every run of an agent, and the second the next call of this run.
        for blocks in filter(None, [system, *(turn["content"] for turn in turns[-1:])]):
            blocks[-1] = blocks[-1] | CACHE_MARK
        effort = options.reasoning_effort
        return without_blanks(
            {
                "max_tokens": options.max_tokens or _MAX_TOKENS,
                "system": system,
                "messages": turns,
                "tools": [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in tools],
                "thinking": effort and {"type": "adaptive"},
                "output_config": effort and {"effort": effort},
            }
        )

    def reader(self) -> _Reader:
        return _Reader()


def _blocks(message: Message) -> Iterator[Json]:
    if "blocks" in message.echo:  # Thinking is signed together with its place in the reply.
        yield from message.echo["blocks"]
        return
    content = [*_text(message.text), *map(_image, message.images)]
    if message.role == "tool":
        yield without_blanks({"type": "tool_result", "tool_use_id": _portable(message.call_id), "content": content})
        return
    yield from content
    for call in message.calls:
        yield {"type": "tool_use", "id": _portable(call.id), "name": call.name, "input": call.arguments or {}}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _image(url: str) -> Json:
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _portable(call_id: str) -> str:
    """A chat may have begun with another provider, whose ids hold characters that this one refuses."""
    return re.sub(r"[^\w-]", "_", call_id, flags=re.ASCII)


class _Reader:
    def __init__(self) -> None:
        self.finished = False
        self._blocks: dict[int, Json] = {}
        self._usage: Json = {}
        self._stop_reason = ""

    def read(self, chunk: Json) -> str:
        match chunk["type"]:
            case "message_start":
                self._usage = chunk["message"].get("usage") or {}
            case "content_block_start":
                self._blocks[chunk["index"]] = chunk["content_block"]
            case "content_block_delta":
                block, delta = self._blocks[chunk["index"]], chunk["delta"]
                for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[key] = block.get(key, "") + delta[key]
                return str(delta.get("text", ""))
            case "message_delta":
                self._usage |= without_blanks(chunk.get("usage") or {})
                self._stop_reason = chunk["delta"].get("stop_reason") or ""
            case "message_stop":
                self.finished = True
        return ""

    def reply(self, model: str) -> Reply:
        cut_off, calls, blocks = _CUT_OFF.get(self._stop_reason), [], []
        for index, block in self._blocks.items():
            if block["type"] == "tool_use":
                call = PartialCall(block["id"], block["name"], block.pop("partial_json", "")).finish()
                call.arguments = None if cut_off and index == max(self._blocks) else call.arguments
                calls.append(call)
                blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments or {}})
            else:
                blocks += [block] if block["type"] in _THINKING else _text(block.get("text", ""))
        text = "".join(block.get("text", "") for block in self._blocks.values())
        echo = {"blocks": blocks} if calls and any(block["type"] in _THINKING for block in blocks) else {}
        message = Message(role="assistant", text=text, calls=calls, model=model, echo=echo)
        fresh, cached, stored, written = (
            token_count(self._usage, f"{name}_tokens")
            for name in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        return Reply(message, fresh + cached + stored, written, cached, cut_off, stored)
