"""A kernel client on a gateway's WebSocket.

Jupyter Server's own spins a core while it waits, sends no token, and gives up on a cell that is quiet for 40 seconds.
"""

import asyncio
import json
from collections.abc import Callable
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.jsonutil import extract_dates, json_default
from jupyter_server.services.kernels.connection.base import deserialize_binary_message
from tornado.httpclient import HTTPRequest
from tornado.websocket import WebSocketClientConnection, websocket_connect

from jupyter_orion.kernels.process import reports_restart

Message = dict[str, Any]

_LARGEST_MESSAGE = 2**30
_PING_SECONDS = 30
_BACKLOG = 100


class _Channel:
    def __init__(self, name: str, write: Callable[[Message], None]) -> None:
        self._name = name
        self._write = write
        self.received: asyncio.Queue[Message] = asyncio.Queue()

    def send(self, message: Message) -> None:
        self._write({**message, "channel": self._name})

    async def get_msg(self, timeout: float | None = None) -> Message:
        try:
            async with asyncio.timeout(timeout):
                return await self.received.get()
        except TimeoutError:
            raise Empty from None


class SocketClient(AsyncKernelClient):
    """A kernel client whose shell and IOPub channels share one WebSocket to the gateway."""

    allow_stdin = False
    shell_channel: Any = None
    iopub_channel: Any = None

    def __init__(self) -> None:
        super().__init__()
        self.exit_reason: str | None = None
        self.shell_channel = _Channel("shell", self._write)
        self.iopub_channel = _Channel("iopub", self._write)
        self._socket: WebSocketClientConnection | None = None
        self._reading: asyncio.Task[None] | None = None
        self._kernel_session: str | None = None

    async def connect(self, request: HTTPRequest) -> None:
        self._socket = await websocket_connect(request, max_message_size=_LARGEST_MESSAGE, ping_interval=_PING_SECONDS)
        self._reading = asyncio.create_task(self._read(self._socket))

    def disconnect(self, why: str) -> None:
        self.exit_reason = self.exit_reason or why
        if self._socket:
            self._socket.close()

    async def is_alive(self) -> bool:
        return self.exit_reason is None

    def _write(self, message: Message) -> None:
        if self._socket and self.exit_reason is None:
            self._socket.write_message(json.dumps(message, default=json_default)).add_done_callback(
                lambda sent: sent.exception()  # The reader notices a closed socket.
            )

    async def _read(self, socket: WebSocketClientConnection) -> None:
        try:
            while (frame := await socket.read_message()) is not None:
                self._take(json.loads(frame) if isinstance(frame, str) else deserialize_binary_message(frame))
                # Slow down while outputs are piling up, so that they wait on the gateway and not in our memory.
                await asyncio.sleep(0.01 * (self.iopub_channel.received.qsize() > _BACKLOG))
        finally:
            self.disconnect("lost its connection to the gateway")

    def _take(self, message: Message) -> None:
        message |= {"header": extract_dates(message["header"]), "msg_type": message["header"]["msg_type"]}
        state = message["content"].get("execution_state") if message["msg_type"] == "status" else None
        # A gateway replaces a kernel that has died, and the new one has none of the run's variables.
        is_another = state and self._kernel_session not in (None, message["header"].get("session"))
        if is_another or reports_restart(message) or message["msg_type"] == "shutdown_reply":
            self.disconnect("died or was restarted on the gateway")
        elif message.get("channel") == "shell":
            if message["msg_type"] == "execute_reply":
                self._kernel_session = message["header"].get("session")
            self.shell_channel.received.put_nowait(message)
        elif message.get("channel") == "iopub":
            self.iopub_channel.received.put_nowait(message)
