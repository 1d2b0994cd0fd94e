"""The one agent loop."""

import re
from collections.abc import Awaitable, Callable

from jupyter_orion.agent.model_client import ModelClient
from jupyter_orion.agent.tools.base import ToolManager
from jupyter_orion.errors import ModelError
from jupyter_orion.models.base import Message

_CALL_AS_TEXT = re.compile(
    r"(?<!`)(?:<tool_call>\s*[{<]|<function=\w+>|\[TOOL_CALLS\]\s*[\[\w])"
    r'|\A\s*(?:```\w*\s*)?\[?\s*\{\s*"(?:type": *"function",\s*")?name":.*"(?:arguments|parameters)":',
    re.DOTALL,
)


async def converse(
    call_model: ModelClient,
    messages: list[Message],
    toolbox: ToolManager,
    after_tools: Callable[[Message], Awaitable[None]],
    objection: Callable[[], str | None],
) -> str:
    """Let the model work until it answers in words, and return them.

    `after_tools` may add to a turn's last result. `objection` may send an answer back.
    """
    was_unusable = False
    while True:
        reply = await call_model(messages, toolbox.specs)
        if reply.calls:
            messages.append(reply)
            await toolbox.answer(reply.calls, messages)
            await after_tools(messages[-1])
        elif fault := _unusable(reply.text_without_thinking):
            if was_unusable:
                raise ModelError(f"The model twice sent {fault}. It may be too small, or served without tool calling.")
            was_unusable = True
            messages.append(Message(role="user", text=f"You sent {fault}. Make a real tool call, or answer in words."))
        else:
            messages.append(reply)
            if not (complaint := objection()):
                return reply.text_without_thinking.strip()
            messages.append(Message(role="user", text=complaint))


def _unusable(text: str) -> str | None:
    if not text.strip():
        return "an empty reply"
    return "a tool call as plain text" if _CALL_AS_TEXT.search(text) else None
