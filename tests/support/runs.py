"""Starts runs and waits for things to happen in them."""

import asyncio

from jupyter_orion.events import Answer, Request


async def start(orion, text, **fields):
    return (await orion.start(Request(text=text, **fields))).run_id


async def settled(orion, run_id):
    return await orion.result(run_id, wait=60)


async def answer(orion, run_id, decision, text=""):
    """Answer the run's next question, and return that question."""
    waiting = await settled(orion, run_id)
    assert waiting.status == "waiting"
    await orion.answer(run_id, waiting.question.id, Answer(decision=decision, text=text))
    return waiting.question


async def until(condition):
    async with asyncio.timeout(30):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


def sleeper(name="pid"):
    """A cell that writes its kernel's pid to a file, and stays busy."""
    return f"import os, pathlib, time\npathlib.Path({name!r}).write_text(str(os.getpid()))\ntime.sleep(100)"


async def pid_in(path):
    return int(await until(lambda: path.exists() and path.read_text()))
