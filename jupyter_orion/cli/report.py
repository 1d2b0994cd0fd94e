"""Prints a result: the summary to stdout, and the status, usage and notices to stderr."""

import sys

from jupyter_orion.cli.base import print_json, say
from jupyter_orion.events import Result, Usage
from jupyter_orion.utils.text import as_text, listed, plural, shorten, without_terminal_codes


def print_result(result: Result, *, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    if result.summary and sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(without_terminal_codes(result.summary), hyperlinks=False))
    elif result.summary:
        say(result.summary)
    say("\n".join(["", *_account(result)]), err=True)


def cost_text(usage: Usage) -> str:
    saving = f" (${usage.cache_saving:.4f} saved by caching)" if usage.cache_saving > 0 else ""
    return "" if usage.cost is None else f"${usage.cost:.4f}{saving}"


def _account(run: Result) -> list[str]:
    usage = run.usage
    facts = [
        f"run {run.run_id}",
        run.ended and f"{(run.ended - run.started).total_seconds():.1f} s",
        run.cells_run and plural(run.cells_run, "cell"),
        run.cells_failed and f"{run.cells_failed} failed",
        usage.model_calls and plural(usage.model_calls, f"{run.model} call"),
        usage.tool_calls and plural(usage.tool_calls, "tool call"),
        usage.input_tokens and "about " * usage.estimated + plural(usage.input_tokens + usage.output_tokens, "token"),
        usage.cached_tokens and f"{usage.cached_tokens:,} of them cached",
        cost_text(usage),
    ]
    who = f"delegated to /{run.agent}" if run.route == "delegated" else f"/{run.agent} ({run.route})"
    values = ", ".join(f"{name}={value!r}" for name, value in run.parameters.items() if name != "task")
    details = [
        run.kernel and run.cells_run and f"kernel: {run.kernel}" + ", sandboxed" * run.sandbox,
        values and f"values: {values}",
        *(f"output: {name} = {shorten(as_text(value), 200)}" for name, value in run.outputs.items()),
        run.notebook and f"notebook{' with plots' if run.figure_cells else ''}: {run.notebook}",
        run.reads and f"read by the model: {', '.join(run.reads)}",
        run.files and f"files: {listed([file.path for file in run.files], 10)}",
        any(file.change != "in_run_folder" for file in run.files) and f"to undo: jupyter orion undo {run.run_id}",
        *(f"notice: {notice}" for notice in run.notices),
        run.unsupported and f"figures that no cell printed: {'; '.join(run.unsupported)}",
        run.has_repairs and f"to keep its repairs: jupyter orion apply {run.run_id}",
        run.error and f"error: {run.error}",
        *(line for child in run.children for line in _account(child)),
    ]
    heading = f"{who}: {run.status}; {', '.join(str(fact) for fact in facts if fact)}"
    return [heading, *(f"  {line}" for line in details if line)]
