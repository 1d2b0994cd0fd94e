"""Reviews a notebook without running it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from jupyter_orion.definitions.reader import read_saved
from jupyter_orion.errors import DefinitionError, UnreadableFile
from jupyter_orion.findings import Finding, code, ranked
from jupyter_orion.reviewing.cells import CodeCell, code_cells, language_of
from jupyter_orion.reviewing.names import name_findings
from jupyter_orion.reviewing.secrets import secret_findings, without_secrets
from jupyter_orion.utils.text import as_object, listed, plural

# What the opening says of each language whose names are checked.
_SCOPES = {
    "Python 3": "",
    None: " It names no language, so it is read as Python 3. If it is not, save it with its kernel.",
}
_ROOTS = r"/(?:home|Users|mnt|media|data|content|Volumes|root|scratch|opt|srv|var)/|~/(?!\.)"
_DRIVE = r"[C-Zc-f]:(?:/(?!/)|\\(?![nt](?![a-z])))"  # Not the end of a label, as in "x:\n".
_ABSOLUTE_PATH = re.compile(rf"""(?<=["'\s])(?:{_ROOTS}|{_DRIVE})(?:[^"'\s]*[^"'\s.,:;)])?""")


def review_notebook(path: str) -> str:
    if not path:
        raise UnreadableFile("Name the notebook to review, as in /notebook-reviewer analysis.ipynb.")
    try:
        saved = read_saved(Path(path))
    except DefinitionError as error:
        is_other_file = Path(path).is_file() and Path(path).suffix.lower() not in (".ipynb", ".json", "")
        cause = "It is not a notebook: name an .ipynb file." if is_other_file else error
        raise UnreadableFile(f"{path} cannot be reviewed. {cause}") from None
    everything = [as_object(cell) for cell in saved["cells"]]
    all_code = code_cells(everything)
    cells = [cell for cell in all_code if cell.source.strip()]
    language = language_of(as_object(saved.get("metadata")))
    found = [
        *secret_findings(everything),
        *_order(all_code),
        *_errors(cells),
        *_paths(cells),
        *(name_findings([cell for cell in cells if cell.is_python]) if language in _SCOPES else []),
    ]
    scope = _SCOPES.get(language, f" Its names are not checked, as it is in {code(language)}.")
    size = f"{plural(len(everything), 'cell')}, {len(cells):,} of them code"
    opening = f"{code(Path(path).name, 100)} has {size}. None was run.{scope}"
    return f"{opening}\n\n### Findings\n\n{ranked(found, most=40)}"


def _order(cells: list[CodeCell]) -> Iterator[Finding]:
    ran = [(cell.number, cell.count) for cell in cells if cell.count]
    if not ran:
        return
    counts = [count for _, count in ran]
    if repeated := [f"[{count}]" for count, times in Counter(counts).items() if times > 1]:
        # Counts from several sessions, or from copied cells, say nothing of which cell ran first.
        yield Finding(72, f"Cells share an execution count: {listed(repeated)}. Restart the kernel and run all.")
    elif early := [f"cell {b} (run [{y}]) before cell {a} (run [{x}])" for (a, x), (b, y) in pairwise(ran) if y < x]:
        yield Finding(75, f"Cells ran out of order: {listed(early)}. Restart the kernel and run all.")
    if (unseen := max(counts) - len(set(counts))) > 0:
        yield Finding(50, f"The counts skip {plural(unseen, 'execution')}, so outputs may rest on hidden state.")
    not_run = [cell for cell in cells if cell.source.strip() and not (cell.count or cell.outputs)]
    if skipped := [str(cell.number) for cell in not_run if cell.number < ran[-1][0]]:
        yield Finding(48, f"Not run, though later cells were: cell {listed(skipped)}.")


def _errors(cells: list[CodeCell]) -> Iterator[Finding]:
    for cell in cells:
        if cell.error is not None:
            yield Finding(80, f"Cell {cell.number} ended in {code(cell.error or 'an error')} when it last ran.")


def _paths(cells: list[CodeCell]) -> Iterator[Finding]:
    for cell in cells:
        text = without_secrets(cell.source)
        if paths := [
            code(path, 60) for path in dict.fromkeys(_ABSOLUTE_PATH.findall(re.sub(r"(?m)^\s*#.*", "", text)))
        ]:
            yield Finding(55, f"Cell {cell.number} has a hard-coded path, {listed(paths)}, that others may not have.")
