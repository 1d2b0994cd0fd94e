"""Makes a run's model calls: within budget, counted, and made to fit."""

from asyncio import CancelledError
from collections.abc import Sequence
from dataclasses import replace

from jupyter_orion.agent.compaction import CHARACTERS_PER_TOKEN, compact, estimated_tokens, size
from jupyter_orion.agent.context import RunContext
from jupyter_orion.agent.limits import check_daily_tokens
from jupyter_orion.definitions.links import named_collaborators
from jupyter_orion.errors import ContextOverflow, ModelError, ModelUnavailable, ToolsRefused
from jupyter_orion.events import Usage
from jupyter_orion.models.base import Message, Model, Reply, ReplyOptions, ToolSpec
from jupyter_orion.models.choice import replaced
from jupyter_orion.models.providers import Endpoint

_COMPACTIONS = 6
_SMALLEST_CONTEXT = 2048
_ROOM_FOR_A_REPLY = 500
_CUT_OFF = {
    "length": " at its limit on tokens. Raise max_reply_tokens, the agent's reply-tokens or the server's context, "
    "or lower the reasoning effort.",
    "filter": "'s content filter.",
}


class ModelClient:
    """Calls a run's model. It keeps to the limits, records usage, shortens a long conversation, and falls back."""

    def __init__(self, context: RunContext, endpoint: Endpoint, fallback: Endpoint | None) -> None:
        self._context = context
        self._endpoint = endpoint
        self._fallback = fallback
        options = context.spec.definition.options
        self._options = ReplyOptions(options.reasoning_effort or "", options.limits.reply_tokens or 0)

    async def reply(self, messages: list[Message], tools: Sequence[ToolSpec]) -> Message:
        """The model's next message. `messages` is shortened in place if it does not fit."""
        context = self._context
        await check_daily_tokens(context.settings, context.store.usage)
        context.limiter.take_model_call()
        context.step("Thinking")
        if size(messages) > (room := context.settings.context_tokens * CHARACTERS_PER_TOKEN):
            self._compact(messages, room // 2)
        usage = Usage(model_calls=1)
        try:
            model, reply = await self._reply_with_retries(messages, tools)
            usage = usage_of(model, reply, sent=size(messages) + len(str(tools)))
        except CancelledError:
            # A provider charges for a call that is cut short, and reports nothing of it.
            usage.input_tokens, usage.estimated = estimated_tokens(messages, tools), True
            usage.output_tokens = size([context.streamed]) // CHARACTERS_PER_TOKEN
            raise
        finally:
            context.limiter.add_tokens(usage)
            context.add_usage(usage, self._endpoint.name)
        for notice in reply.notices:
            context.notice(notice)
        if reply.cut_off and not reply.message.calls:
            cut_off = f"The model's reply was cut off by its provider{_CUT_OFF[reply.cut_off]}"
            if not reply.message.text_without_thinking.strip():
                raise ModelError(cut_off)
            context.notice(cut_off)
        if (sent := _least_tokens(messages)) > _SMALLEST_CONTEXT and 0 < reply.input_tokens < sent // 2:
            context.notice(
                f"{self._endpoint.name} read far fewer tokens than were sent, so its server may have cut the prompt. "
                "Raise the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama), or lower context_tokens."
            )
        return reply.message

    async def _reply_with_retries(self, messages: list[Message], tools: Sequence[ToolSpec]) -> tuple[Model, Reply]:
        context, compactions = self._context, 0
        while True:
            model = await context.models.get(self._endpoint)
            try:
                length = await model.context_length()
                self._fit(messages, tools, length)
                reply = await model.reply(messages, tools, context, self._options)
                # Ollama tells a model's context only once it has loaded it. By then it may have dropped the task.
                if length or not self._fit(messages, tools, await model.context_length()):
                    return model, reply
            except ContextOverflow:
                compactions += 1
                if compactions > _COMPACTIONS or not self._compact(messages, size(messages) // 2):
                    raise
            except ModelUnavailable:
                if not self._fallback:
                    raise
                context.notice(replaced(self._endpoint.name, self._fallback))
                self._endpoint, self._fallback = self._fallback, None
            except ToolsRefused as why:
                cannot = (
                    f"{self._endpoint.name} cannot call tools, so it cannot add cells or delegate to collaborators."
                )
                if named_collaborators(context.spec.definition.options):
                    raise ModelError(f"{cannot} Choose a model that can. {why}") from None
                context.notice(f"{cannot} {why}")
                tools = ()

    def _fit(self, messages: list[Message], tools: Sequence[ToolSpec], length: int | None) -> bool:
        """Shorten `messages` to leave room for a reply in `length` tokens. Returns whether they were too long."""
        was_too_long = False
        while length and (needed := estimated_tokens(messages, tools) + _ROOM_FOR_A_REPLY) > length:
            was_too_long = True
            if not self._compact(messages, size(messages) * 3 // 4):
                raise ModelError(
                    f"{self._endpoint.name} has a context of {length:,} tokens, and this task needs about {needed:,}. "
                    f"Start Ollama with OLLAMA_CONTEXT_LENGTH={max(16_384, 2 * needed)}, or raise it in its settings."
                )
        return was_too_long

    def _compact(self, messages: list[Message], target: int) -> bool:
        """Shorten `messages` towards `target` characters. Returns whether they got any shorter."""
        before = size(messages)
        compact(messages, target)
        if size(messages) < before:
            self._context.notice("Earlier messages and outputs were shortened to fit the model's context.")
        return size(messages) < before


def _least_tokens(messages: list[Message]) -> int:
    """A lower bound on the tokens in the messages. A table's padding takes next to none, so it is not counted."""
    return sum(len(message.text) - 2 * message.text.count("  ") for message in messages) // CHARACTERS_PER_TOKEN


def usage_of(model: Model, reply: Reply, sent: int) -> Usage:
    """What one call took. Tokens that the provider did not report are estimated, from `sent` characters."""
    read = reply.input_tokens or sent // CHARACTERS_PER_TOKEN
    written = reply.output_tokens or size([reply.message]) // CHARACTERS_PER_TOKEN
    counted = replace(reply, input_tokens=read, output_tokens=written)
    return Usage(
        model_calls=1,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=reply.cached_tokens,
        cost=model.price(counted),
        cache_saving=_cache_saving(model, counted),
        estimated=not reply.input_tokens,
    )


def _cache_saving(model: Model, reply: Reply) -> float:
    """Both prices are from the table, since a cost that the provider states may include its fee."""
    if not (reply.cached_tokens or reply.cache_write_tokens):
        return 0
    listed = replace(reply, cost=None)
    return (model.price(replace(listed, cached_tokens=0, cache_write_tokens=0)) or 0) - (model.price(listed) or 0)
