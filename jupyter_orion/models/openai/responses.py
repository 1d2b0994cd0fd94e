"""The Responses format, which OpenAI's reasoning models need in order to call tools."""

from collections.abc import Iterator, Sequence

from jupyter_orion.models.base import CutOff, Message, Reply, ReplyOptions, ToolSpec
from jupyter_orion.models.wire import (
    ErrorInStream,
    Json,
    PartialCall,
    arguments_text,
    token_count,
    well_formed_turns,
    without_blanks,
)


class Responses:
    path = "/responses"

    def request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], options: ReplyOptions) -> Json:
        body: Json = {
            "input": [item for message in well_formed_turns(messages) for item in _items(message)],
            # Nothing is kept at the provider, so its reasoning has to travel with the conversation.
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        effort = options.reasoning_effort
        body |= without_blanks({"reasoning": effort and {"effort": effort}, "max_output_tokens": options.max_tokens})
        if tools:
            body["tools"] = [{"type": "function", "strict": False, **vars(tool)} for tool in tools]
        return body

    def reader(self) -> _Reader:
        return _Reader()


def _items(message: Message) -> Iterator[Json]:
    if isinstance(reasoning := message.echo.get("reasoning"), list):  # From Chat Completions it is text.
        yield from reasoning
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": message.text}
    elif message.images:
        images = [{"type": "input_image", "image_url": url} for url in message.images]
        yield {"role": message.role, "content": [{"type": "input_text", "text": message.text}, *images]}
    elif "phases" in message.echo:
        yield from message.echo["phases"]
    elif message.text:
        yield {"role": message.role, "content": message.text}
    for call in message.calls:
        yield {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": arguments_text(call),
        }


class _Reader:
    def __init__(self) -> None:
        self.finished = False
        self._items: list[Json] = []
        self._response: Json = {}

    def read(self, chunk: Json) -> str:
        match chunk.get("type") or chunk.get("object"):
            case "response.output_text.delta" | "response.refusal.delta":
                return str(chunk["delta"])
            case "response.output_item.done":
                self._items.append(chunk["item"])
            case "response.completed" | "response.incomplete" | "response":
                self.finished, self._response = True, chunk.get("response", chunk)
            case "response.failed":
                raise ErrorInStream(chunk["response"].get("error"))
            case "error":
                raise ErrorInStream(chunk)
        return ""

    def reply(self, model: str) -> Reply:
        items = self._response.get("output") or self._items
        said: list[Json] = [
            {"role": "assistant", "content": _text_of(item), "phase": item.get("phase")}
            for item in items
            if item["type"] == "message"
        ]
        answer = [item for item in said if item["phase"] != "commentary"] or said
        calls = [item for item in items if item["type"] == "function_call"]
        reasoning = [item for item in items if item["type"] == "reasoning" and item.get("encrypted_content")]
        message = Message(
            role="assistant",
            text="\n\n".join(item["content"] for item in answer),
            calls=[PartialCall(call["call_id"], call["name"], call["arguments"]).finish() for call in calls],
            model=model,
            echo={"reasoning": reasoning} | ({"phases": said} if any(item["phase"] for item in said) else {}),
        )
        usage = self._response.get("usage") or {}
        read, written = token_count(usage, "input_tokens"), token_count(usage, "output_tokens")
        cached = token_count(usage, "input_tokens_details", "cached_tokens")
        cut_off: CutOff | None = None
        if self._response.get("status") == "incomplete":
            cut_off = "filter" if "filter" in str(self._response.get("incomplete_details")) else "length"
        return Reply(message, read, written, cached, cut_off)


def _text_of(item: Json) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
