"""Reads variables from a run's kernel as JSON values, in each language that has parameters."""

import base64
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from jupyter_orion import limits
from jupyter_orion.errors import KernelError
from jupyter_orion.kernels import plain_values
from jupyter_orion.notebook.cell import Cell
from jupyter_orion.utils.text import as_object, sanitize_json

if TYPE_CHECKING:
    from jupyter_orion.kernels.kernel import Kernel

_SECONDS = 60
# IRkernel itself depends on jsonlite.
_R = """local({{
    plain <- function(x) if (!is.data.frame(x) && (is.list(x) || !is.null(names(x)))) lapply(x, plain) else x
    values <- plain(mget(intersect(c({names}), ls(globalenv())), globalenv()))
    cat(jsonlite::toJSON(values, auto_unbox = TRUE, digits = I(17), null = "null", na = "null"))
}})"""
# A line for each variable: its attributes, keys and items, in base64, as a terminal would change some characters.
_BASH = (
    r"""{{ printf '%s\0' "$(declare -p {name} 2>/dev/null | head -1 | cut -d' ' -f2)" """
    r""" "${{!{name}[@]}}" "${{{name}[@]}}"; }} | base64 | tr -d '\n'; echo"""
)


async def read_variables(kernel: Kernel, names: Sequence[str]) -> dict[str, Any]:
    """The values of those of `names` that are set. Raises KernelError if one is no JSON value, or is too large."""
    if kernel.process.spec.is_python:
        try:
            values = await kernel.process.call(plain_values.read_variables, list(names))
        except KernelError as error:
            raise KernelError(str(error).removeprefix("TypeError: ")) from None
    elif kernel.process.spec.language == "r":
        values = json.loads(await _printed(kernel, _R.format(names=", ".join(map(json.dumps, names)))))
    else:
        lines = (await _printed(kernel, "\n".join(_BASH.format(name=name) for name in names))).split()
        values = {
            name: value for name, line in zip(names, lines, strict=True) if (value := _from_bash(line)) is not None
        }
    for name, value in as_object(values).items():
        limits.OUTPUT_CHARACTERS.check(len(json.dumps(value, ensure_ascii=False)), name)
    return as_object(sanitize_json(values))


async def _printed(kernel: Kernel, source: str) -> str:
    """Run code that is no part of the record, since it changes nothing."""
    await kernel.run(cell := Cell(source, "parameters"), _SECONDS, lambda _: None)
    if cell.error:
        raise KernelError(cell.error)
    return "".join(output["text"] for output in cell.outputs if output.get("name") == "stdout")


def _from_bash(line: str) -> Any:
    attributes, *words, _ = base64.b64decode(line).decode(errors="replace").split("\0")
    keys, items = words[: len(words) // 2], words[len(words) // 2 :]
    if "a" in attributes.lower():
        return dict(zip(keys, items, strict=True)) if "A" in attributes else items
    return next((int(item) if "i" in attributes else item for item in items), None)
