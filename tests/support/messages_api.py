"""Anthropic's Messages API for the scripted server: what it refuses, and how it streams."""

import json
import re

USAGE = {"input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200, "output_tokens": 1}
THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "signed"}
_FIELDS = {"model", "stream", "max_tokens", "system", "messages", "tools", "temperature", "thinking", "output_config"}


def faults(request):
    body, turns = request.body, request.body["messages"]
    blocks = [block for turn in turns for block in turn["content"]]
    is_vertex = request.path.endswith(":streamRawPredict")
    fields = _FIELDS - {"model"} | {"anthropic_version"} if is_vertex else _FIELDS
    checks = {
        "a version is required": "anthropic_version" in body if is_vertex else "anthropic-version" in request.headers,
        "a key is required": "authorization" in request.headers,
        "max_tokens is required, and extra inputs are not permitted": "max_tokens" in body and set(body) <= fields,
        "roles must alternate": [turn["role"] for turn in turns]
        == ["user", "assistant"] * (len(turns) // 2) + ["user"],
        "text content blocks must be non-empty": all(block.get("text", "x").strip() for block in blocks),
        "at most 4 blocks may have cache_control": request.text.count('"cache_control"') <= 4,
        "invalid signature in thinking block": all(one == THINKING for one in blocks if one["type"] == "thinking"),
        "a tool_use id has the wrong pattern": all(re.fullmatch(r"[\w-]+", block.get("id", "x")) for block in blocks),
    }
    for made, answered in zip(turns[1::2], turns[2::2], strict=False):
        ids = [block["id"] for block in made["content"] if block["type"] == "tool_use"]
        if [block.get("tool_use_id") for block in answered["content"][: len(ids)]] != ids:
            yield "tool_use ids were found without tool_result blocks immediately after"
    yield from (fault for fault, holds in checks.items() if not holds)


def events(words, calls):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}

    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": USAGE}}
    thoughts = {"thinking": "Let me "}, {"thinking": "see."}, {"signature": "signed"}
    yield from block(0, {"type": "thinking", "thinking": "", "signature": ""}, *thoughts)
    yield {"type": "ping"}
    yield from block(1, {"type": "text", "text": ""}, *({"type": "text_delta", "text": word} for word in words))
    for index, (call_id, name, arguments) in enumerate(calls, 2):
        pieces = ({"partial_json": piece} for piece in ("", arguments[:5], arguments[5:]) if json.loads(arguments))
        yield from block(index, {"type": "tool_use", "id": call_id, "name": name, "input": {}}, *pieces)
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 50}}
    yield {"type": "message_stop"}
