"""Cell outputs in the forms that models, summaries and the panel need."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jupyter_orion.utils.rendering import IMAGE_TYPES, image_of
from jupyter_orion.utils.text import as_object, fenced, head_and_tail, without_terminal_codes

Output = dict[str, Any]

_PLOT_TYPES = (*IMAGE_TYPES, "image/svg+xml")
_JSON_TYPE = re.compile(r"application/(.*\+)?json")
_PREVIEW_TEXT = 20_000
_PREVIEW_RICH = 4_000_000
_PREVIEW_OUTPUTS = 50


def has_plot(output: Output) -> bool:
    return any(kind in output.get("data", {}) for kind in _PLOT_TYPES)


def data_size(output: Output) -> int:
    """The length of an output's data, in characters."""
    return sum(len(str(value)) for value in output.get("data", {}).values())


def as_text(outputs: list[Output]) -> str:
    parts = ("[image]" if has_plot(output) else _text(output) for output in outputs)
    return "\n".join(part for part in parts if part)


def as_markdown(outputs: list[Output], budget: int) -> str:
    """Outputs as Markdown, with printed text in a code block. Plots, warnings and tracebacks are left out."""
    parts = []
    for output in outputs:
        if (
            not has_plot(output)
            and output.get("name") != "stderr"
            and "ename" not in output
            and (text := _text(output))
        ):
            text = head_and_tail(text, budget)
            parts.append(text if "text/markdown" in output.get("data", {}) else fenced(text))
    return "\n\n".join(parts)


def images(outputs: list[Output]) -> Iterator[str]:
    """Each plot as a data URL."""
    return (f"data:{kind};base64,{data}" for kind, data in filter(None, map(image_of, outputs)))


def preview(outputs: list[Output]) -> list[Output]:
    """The outputs, shortened for a chat. The run notebook has them in full."""
    if len(outputs) > _PREVIEW_OUTPUTS:
        half = _PREVIEW_OUTPUTS // 2
        gap = stream("stdout", f"[… {len(outputs) - 2 * half:,} outputs are in the notebook …]\n")
        outputs = [*outputs[:half], gap, *outputs[-half:]]
    previews, room = [], _PREVIEW_RICH
    for output in outputs:
        previews.append(_preview(output, room))
        room -= data_size(previews[-1])
    return previews


def stream(name: str, text: str) -> Output:
    return {"output_type": "stream", "name": name, "text": text}


def display(data: Any) -> Output:
    return {"output_type": "display_data", "data": bundle(data), "metadata": {}}


def error(name: str, value: str) -> Output:
    return {"output_type": "error", "ename": name, "evalue": value, "traceback": [f"{name}: {value}"]}


def _preview(output: Output, room: int) -> Output:
    if output["output_type"] == "stream":
        return {**output, "text": head_and_tail(output["text"], _PREVIEW_TEXT)}
    if output["output_type"] == "error":
        traceback = head_and_tail("\n".join(output["traceback"]), _PREVIEW_TEXT)
        return {**output, "evalue": head_and_tail(output["evalue"], _PREVIEW_TEXT), "traceback": [traceback]}
    data = {kind: value for kind, value in output["data"].items() if len(str(value)) <= room}
    data["text/plain"] = head_and_tail(output["data"].get("text/plain", "[in the notebook]"), _PREVIEW_TEXT)
    return {**output, "data": data}


def _text(output: Output) -> str:
    if output["output_type"] == "stream":
        text = output["text"]
    elif output["output_type"] == "error":
        text = "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
    else:
        data = output["data"]
        kinds = ["text/markdown", "text/plain", "text/latex", "text/html", "application/json"]
        if data.get("text/plain", "").startswith("<IPython.core.display."):
            kinds.remove("text/plain")
        text = next((data[kind] for kind in kinds if kind in data), f"[{', '.join(data)}]" if data else "")
    return without_terminal_codes(text if isinstance(text, str) else json.dumps(text)).rstrip()


def well_formed(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """A kernel message's content, changed to fit nbformat's schema, which refuses some that JupyterLab shows."""
    if kind == "stream":
        return {"name": str(content.get("name", "stdout")), "text": _string(content.get("text", ""))}
    if kind == "error":
        traceback = content.get("traceback") or []
        return {
            "ename": str(content.get("ename", "Error")),
            "evalue": str(content.get("evalue", "")),
            "traceback": [str(line) for line in traceback] if isinstance(traceback, list) else [str(traceback)],
        }
    count = content.get("execution_count")
    if "execution_count" in content or kind == "execute_result":
        content = {**content, "execution_count": count if type(count) is int and count >= 0 else None}
    if kind in ("display_data", "execute_result", "update_display_data"):
        return {**content, "data": bundle(content.get("data")), "metadata": as_object(content.get("metadata"))}
    return content


def from_saved(saved: list[Output]) -> list[Output]:
    """The outputs of a notebook that another program wrote, in the form that the functions here take."""
    kinds = ("stream", "error", "display_data", "execute_result")
    known = (output for output in saved if output.get("output_type") in kinds)
    return [{"output_type": one["output_type"], **well_formed(one["output_type"], one)} for one in known]


def bundle(data: Any) -> dict[str, Any]:
    return {key: value if _JSON_TYPE.fullmatch(key) else _string(value) for key, value in as_object(data).items()}


def _string(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "".join(value)
    return value if isinstance(value, str) else json.dumps(value)
