"""A server extension that tells how long the event loop has been held up, since it was last asked."""

import asyncio
import time
from typing import Any

from tornado.web import RequestHandler

TICK_SECONDS = 0.002
longest = {"wall": 0.0, "own": 0.0}


async def watch() -> None:
    """`own` is the loop's processor time, which leaves out waiting for a core or for another thread."""
    while True:
        wall, own = time.perf_counter(), time.thread_time()
        await asyncio.sleep(TICK_SECONDS)
        longest["wall"] = max(longest["wall"], time.perf_counter() - wall - TICK_SECONDS)
        longest["own"] = max(longest["own"], time.thread_time() - own)


class Longest(RequestHandler):
    def get(self) -> None:
        self.finish(dict(longest))
        longest.update(wall=0, own=0)


def _load_jupyter_server_extension(server: Any) -> None:
    server.io_loop.add_callback(watch)
    server.web_app.add_handlers(".*", [(f"{server.base_url}orion/api/held-up", Longest)])
