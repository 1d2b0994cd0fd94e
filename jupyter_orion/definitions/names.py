"""Agents' names, and the names that stand for them in code."""

import keyword
import re
import unicodedata


def agent_name(text: str) -> str:
    """Normalise text to an agent name: `Paper Reviewer` and `paper_reviewer` both become `paper-reviewer`."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", unaccented).lower()))


def variable_name(agent: str) -> str:
    """The variable that holds a step's outputs. It is a valid name, and does not hide `print` or the like."""
    name = agent.replace("-", "_")
    name = f"agent_{name}" if name[:1].isdigit() else name
    return f"{name}_" if keyword.iskeyword(name) or name in ("print", "function") else name
