"""Calls a function inside a Python kernel and gets its result."""

import ast
import inspect
import json
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient

from jupyter_orion.errors import KernelError

_POLL_SECONDS = 0.2


def send_call(client: AsyncKernelClient, function: Callable[..., Any], *arguments: object) -> str:
    """Have the kernel call `function`, without waiting, and return the request's id.

    The source of the function's module goes along, since the kernel may not have jupyter_orion. The call leaves no
    name, output or history behind. Arguments must be literals, and the result must fit JSON.
    """
    call = f"__import__('json').dumps(names[{function.__name__!r}](*{arguments!r}))"
    # A user expression comes back in the reply. Printed text would not do, as a gateway limits its rate.
    expression = f"(lambda names: exec({_source_of(function.__module__)!r}, names) or {call})({{}})"
    return str(client.execute("", silent=True, stop_on_error=False, user_expressions={"result": expression}))


async def result_of(client: AsyncKernelClient, request: str, is_alive: Callable[[], Awaitable[bool]]) -> Any:
    """Wait for what a call returns. Raises KernelError if it raised, or if the kernel ended first."""
    while await is_alive():
        with suppress(Empty):
            reply = await client.get_shell_msg(timeout=_POLL_SECONDS)
            if reply["parent_header"].get("msg_id") == request:
                answer = reply["content"].get("user_expressions", {}).get("result", {})
                if answer.get("status") != "ok":
                    raise KernelError(f"{answer.get('ename')}: {answer.get('evalue')}")
                return json.loads(ast.literal_eval(answer["data"]["text/plain"]))
    raise KernelError("The kernel ended.")


@cache
def _source_of(module: str) -> str:
    return inspect.getsource(sys.modules[module])
