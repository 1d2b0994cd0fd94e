"""JupyterLab shows outputs that nbformat's schema refuses, so a kernel's messages are bent to fit it."""

import json
import re
from typing import Any

from jupyter_orion.utils.text import as_object

_JSON_TYPE = re.compile(r"application/(.*\+)?json")


def well_formed(kind: str, content: dict[str, Any]) -> dict[str, Any]:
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


def bundle(data: Any) -> dict[str, Any]:
    return {key: value if _JSON_TYPE.fullmatch(key) else _string(value) for key, value in as_object(data).items()}


def _string(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "".join(value)
    return value if isinstance(value, str) else json.dumps(value)
