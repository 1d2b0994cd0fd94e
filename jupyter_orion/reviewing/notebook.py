"""Reviews a notebook without running it."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from pathlib import Path

from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.errors import DefinitionError, UnreadableFile
from jupyter_orion.findings import Finding, code, ranked
from jupyter_orion.reviewing.names import CodeCell, name_findings
from jupyter_orion.utils.text import as_object, listed, plural

_SECRET_NAME = r"(?:passw(?:or)?d|pwd|secret|(?:api|secret|access|auth|hf|github|bot)[_-]?(?:key|token)|\btoken)"
_NO_PLACEHOLDER = r"(?!your|<|\{|\$|x{4}|\[)"
_SECRETS = {
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "an API key": r"\b(?:sk-[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,}|xox[abprs]-[\w-]{10,})",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
    "a password in an address": r"\w://[^\s:/@{]+:[^\s:/@{$]{3,}@",
    "a password or key": rf"""(?i){_SECRET_NAME}["'\]]{{0,2}}\s*[=:]\s*["']{_NO_PLACEHOLDER}[^\s"']{{6,}}["']""",
    "a password in a command": rf"(?im)(?:^\s*%env +\w*|--|\bexport +\w*){_SECRET_NAME}[= ]{_NO_PLACEHOLDER}\S{{6,}}",
}
_ROOTS = r"/(?:home|Users|mnt|media|data|content|Volumes|root|scratch|opt|srv|var)/|~/|[A-Za-z]:[\\/]"
_ABSOLUTE_PATH = re.compile(rf"""(?<=["'\s])(?:{_ROOTS})[^"'\s]*""")


def review_notebook(path: str) -> str:
    if not path:
        raise UnreadableFile("Name the notebook to review, as in /notebook-reviewer analysis.ipynb.")
    try:
        saved = read_saved(Path(path))
    except DefinitionError as error:
        raise UnreadableFile(f"{path} cannot be reviewed. {error}") from None
    everything = [as_object(cell) for cell in saved["cells"]]
    cells = [
        CodeCell(number, source, cell.get("execution_count"), cell.get("outputs") or [])
        for number, cell in enumerate(everything, 1)
        if cell.get("cell_type") == "code"
        and (source := "".join(cell.get("source") or "").replace("\r\n", "\n")).strip()
    ]
    language = as_object(as_object(saved.get("metadata")).get("kernelspec")).get("language") or "python"
    found = [
        *_secrets(everything),
        *_order(cells),
        *_paths(cells),
        *(name_findings(cells) if language == "python" else []),
    ]
    scope = "" if language == "python" else f" Its names are not checked, as it is in {code(language)}."
    size = f"{plural(len(everything), 'cell')}, {len(cells):,} of them code"
    opening = f"{code(Path(path).name, 100)} has {size}. None was run.{scope}"
    return f"{opening}\n\n### Findings\n\n{ranked(found, most=40)}"


def _secrets(cells: list[dict[str, object]]) -> Iterator[Finding]:
    """Yield a finding for each cell that seems to hold a secret. The finding never quotes the secret."""
    for number, cell in enumerate(cells, 1):
        for part, where in (("source", "Cell"), ("outputs", "The saved output of cell")):
            text = "\n".join(_strings(cell.get(part)))
            if kind := next((kind for kind, pattern in _SECRETS.items() if re.search(pattern, text)), None):
                yield Finding(
                    98,
                    f"{where} {number} holds a secret, {kind} by its look. Revoke it, and keep it out of the file.",
                )


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in _strings(item))
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if not key.startswith("image/")])


def _order(cells: list[CodeCell]) -> Iterator[Finding]:
    ran = [(cell.number, cell.count) for cell in cells if isinstance(cell.count, int)]
    if early := [f"cell {b} (run [{y}]) before cell {a} (run [{x}])" for (a, x), (b, y) in pairwise(ran) if y <= x]:
        yield Finding(75, f"Cells ran out of order: {listed(early)}. Restart the kernel and run all.")
    if ran and (unseen := max(count for _, count in ran) - len(ran)) > 0:
        yield Finding(
            50,
            f"The counts skip {plural(unseen, 'execution')}, so outputs may rest on hidden state.",
        )
    if ran and (skipped := [str(cell.number) for cell in cells if cell.count is None and cell.number < ran[-1][0]]):
        yield Finding(48, f"Not run, though later cells were: cell {listed(skipped)}.")
    for cell in cells:
        for error in (output for output in cell.outputs if output.get("output_type") == "error"):
            yield Finding(80, f"Cell {cell.number} ended in {code(error.get('ename'))} when it last ran.")


def _paths(cells: list[CodeCell]) -> Iterator[Finding]:
    for cell in cells:
        text = reduce(lambda text, secret: re.sub(secret, "…", text), _SECRETS.values(), cell.source)
        if paths := [
            code(path, 60) for path in dict.fromkeys(_ABSOLUTE_PATH.findall(re.sub(r"(?m)^\s*#.*", "", text)))
        ]:
            yield Finding(55, f"Cell {cell.number} has a hard-coded path, {listed(paths)}, that others will not have.")
