"""Connecting a model: what the panel's dialog and `jupyter orion doctor` do."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jupyter_orion.errors import ModelError, WrongCall
from jupyter_orion.models.base import Message, NullStreamHandler, ReplyOptions, ToolSpec, object_schema
from jupyter_orion.models.connections import Connection, Connections
from jupyter_orion.models.forms import CheckResult, ModelForm, ModelState, ProviderView
from jupyter_orion.models.providers import require_address
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.utils.text import shorten

_TEST_SECONDS = 90
_SMALL_CONTEXT = 8192
_ADD = ToolSpec(
    "add", "Add two numbers.", object_schema({"a": {"type": "integer"}, "b": {"type": "integer"}}, ["a", "b"])
)


class ModelSetup:
    """Shows, tests, saves and removes the user's connection to a model."""

    def __init__(self, models: ModelRegistry) -> None:
        self._models = models

    def state(self) -> ModelState:
        providers = [
            ProviderView(
                name=p.name, base_url=p.public_url, key_variable=p.key_variable, has_key=bool(p.key), local=p.local
            )
            for p in self._models.providers.all()
        ]
        return ModelState(model=self._models.default, is_fixed=self._models.is_fixed, providers=providers)

    def save(self, form: ModelForm) -> None:
        changed = self._with(form)
        for name, old in self._models.saved.providers.items():
            if old.key and not changed.providers[name].key:
                raise WrongCall(
                    "The saved key does not follow a change of address. Enter it again, or `none` if there is none."
                )
        self._models.reconnect(changed)

    def disconnect(self) -> None:
        """Forget the saved model and every saved key."""
        self._models.reconnect(Connections())

    async def model_ids(self, form: ModelForm) -> list[str]:
        async with self._trying(form) as models:
            try:
                return await (await models.get(models.providers.endpoint(f"{form.provider}/"))).list_models()
            except ModelError as error:
                raise WrongCall(str(error)) from None

    async def test(self, form: ModelForm | None = None) -> CheckResult:
        """Make a real tool call, with the form's values or else with the model in use."""
        async with self._trying(form) as models:
            try:
                return await _tool_call(models, models.saved.model if form else models.default)
            except (ModelError, WrongCall) as error:
                return CheckResult(ok=False, message=str(error))

    @asynccontextmanager
    async def _trying(self, form: ModelForm | None) -> AsyncIterator[ModelRegistry]:
        models = self._models.trial(self._with(form) if form else self._models.saved)
        try:
            yield models
        finally:
            await models.close()

    def _with(self, form: ModelForm) -> Connections:
        saved = self._models.saved
        present = self._models.providers.named_in(f"{form.provider}/")
        if present is None:
            raise WrongCall(f"There is no provider {form.provider}.")
        name, address, key = present.provider.name, form.base_url.strip().rstrip("/"), form.key.strip()
        if address:
            require_address(address, "The address")
        if not (key.isascii() and key.isprintable()):
            raise WrongCall("The key holds characters that no key has. Paste it again.")
        old = saved.providers.get(name, Connection())
        # A saved key is never sent to a new address, so the user has to enter it again.
        is_moved = address and address != present.provider.public_url
        connection = (
            Connection(base_url=address, key=key) if is_moved else Connection(base_url=old.base_url, key=key or old.key)
        )
        model = f"{name}/{form.model_id.strip()}" if form.model_id.strip() else ""
        return Connections(model=model, providers={**saved.providers, name: connection})


async def _tool_call(models: ModelRegistry, name: str) -> CheckResult:
    if not name:
        return CheckResult(ok=False, message="No model is chosen.")
    model = await models.get(models.providers.endpoint(name))
    start = time.monotonic()
    ask = Message(role="user", text="Use the add tool to add 2 and 3.")
    try:
        async with asyncio.timeout(_TEST_SECONDS):
            reply = (await model.reply([ask], [_ADD], NullStreamHandler(), ReplyOptions(retries=False))).message
    except TimeoutError:
        return CheckResult(
            ok=False, message=f"{name} gave no answer in {_TEST_SECONDS} s. If it is still loading, try again."
        )
    if any(call.name == _ADD.name and call.arguments for call in reply.calls):
        message = f"{name} made a tool call in {time.monotonic() - start:.1f} s."
        if (length := await model.context_length()) and length < _SMALL_CONTEXT:
            message += f" Its context of {length:,} tokens fits only short tasks: raise OLLAMA_CONTEXT_LENGTH."
        return CheckResult(ok=True, message=message)
    said = shorten(reply.text, 120) or "nothing"
    return CheckResult(
        ok=False, message=f"{name} answers but made no tool call, so it can only summarise. It said: {said}"
    )
