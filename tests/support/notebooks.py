"""Builds definitions and reads run notebooks."""

import json
import tempfile
from pathlib import Path
from uuid import uuid4

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

PYTHON = {"name": "python3", "display_name": "Python 3", "language": "python"}


def markdown(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def code(source, *tags, **metadata):
    metadata = {"tags": list(tags), **metadata} if tags else metadata
    return {"cell_type": "code", "metadata": metadata, "source": source, "outputs": [], "execution_count": None}


def parameters(source):
    return code(source, "parameters")


def delegate(source):
    return {"cell_type": "raw", "metadata": {"tags": ["delegate"]}, "source": source}


def write_notebook(path, cells, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}))
    return path


def write_agent(root, name, *workflow, description=None, prompt=None, folder=".agents", kernelspec=PYTHON, **options):
    """Workflow cells get the ids cell-4, cell-5 and so on. Options are spelled with underscores."""
    header = [
        f"# {name.title()}",
        f"Does {name} things." if description is None else description,
        prompt or f"You are {name}.",
    ]
    cells = [*map(markdown, header), *(code(cell) if isinstance(cell, str) else cell for cell in workflow)]
    subagent = {key.replace("_", "-"): value for key, value in options.items()}
    path = root / folder / "subagents" / f"{name}.agent.ipynb"
    return write_notebook(path, cells, kernelspec=kernelspec, orion={"subagent": subagent})


def read_run(result):
    """The run's notebook, which must be valid as it lies on disk."""
    with open(f"{result.workspace}/{result.notebook}", encoding="utf-8") as file:  # noqa: PTH123
        saved = json.load(file)
    assert nbformat.validator.isvalid(saved)
    assert len({cell["id"] for cell in saved["cells"]}) == len(saved["cells"])
    return nbformat.from_dict(saved)


def code_cells(result):
    return [cell for cell in read_run(result).cells if cell.cell_type == "code" and cell.id != "orion-setup"]


def printed(cell):
    return "".join("".join(output.get("text", "")) for output in cell.outputs)


def plain_client(notebook, folder):
    """nbclient as anyone would run it, but on socket files: tests beside it can take a port that it has chosen."""
    sockets = Path(tempfile.gettempdir(), f"nbclient-{uuid4().hex[:8]}")
    config = Config({"KernelManager": {"transport": "ipc", "ip": str(sockets)}})
    return NotebookClient(notebook, config=config, resources={"metadata": {"path": folder}})
