"""`run --each`: finds the files, shows a progress bar, and prints a result for each."""

import asyncio
import glob
import os
import sys
from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from jupyter_orion.cli.base import is_interactive, on_interrupt, print_json, say
from jupyter_orion.cli.questions import prompt_user
from jupyter_orion.cli.report import print_result
from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Answer, Question, Request, Result
from jupyter_orion.orion import Orion
from jupyter_orion.runs.batch import Batch
from jupyter_orion.utils.text import sanitize_json


def matching_files(patterns: Sequence[str], orion: Orion) -> list[str]:
    """Expand each glob pattern in the current folder or, if nothing matches there, in the workspace root."""
    workspace, files = orion.workspace, []
    for pattern in patterns:
        if workspace.find_file(pattern):
            files.append(pattern)
            continue
        for base in (workspace.current, workspace.root):
            names = glob.glob(os.path.expanduser(pattern), root_dir=base, recursive=True)  # noqa: PTH111, PTH207
            if found := sorted(name for name in names if (base / name).is_file()):
                break
        else:
            raise WrongCall(f"No file matches {pattern} in {workspace.current}.")
        files += found
    return list(dict.fromkeys(files))


async def run_each(orion: Orion, request: Request, patterns: Sequence[str], *, as_json: bool, yes: bool) -> int:
    files = matching_files(patterns, orion)
    batch, ended, one_at_a_time = Batch(orion.runs, orion.workspace, request, files), Counter[str](), asyncio.Lock()
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    progress = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    bar = progress.add_task("", total=len(files))
    allows_all = False

    def tally() -> str:
        return ", ".join(f"{count:,} {status}" for status, count in ended.items())

    def on_result(file: str, result: Result) -> None:
        ended[result.status] += 1
        progress.update(bar, advance=1, description=tally())
        if progress.disable:
            say(f"[{ended.total()}/{len(files)}] {file}: {result.status}", err=True)

    async def ask(question: Question) -> Answer:
        nonlocal allows_all
        async with one_at_a_time:
            if allows_all and question.can_stand:
                return Answer(decision="once")
            progress.stop()
            answer = await prompt_user(question)
            progress.start()
            allows_all = allows_all or answer.decision in ("chat", "workspace")
            return answer

    on_interrupt(batch.stop)
    with progress:
        results = await batch.run(yes=yes, ask=ask if is_interactive() else None, on_result=on_result)
    if as_json:
        print_json(
            {
                "results": [
                    {"input": sanitize_json(file), **dict(result)} for file, result in zip(files, results, strict=True)
                ]
            }
        )
    else:
        for file, result in zip(files, results, strict=True):
            say(f"\n==> {file} <==")
            print_result(result, as_json=False)
        say(f"\n{tally()}", err=True)
    return 0 if ended["done"] == len(files) else 1
