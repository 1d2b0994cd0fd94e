"""Ranked findings, as the built-in agents report them."""

from collections.abc import Sequence
from dataclasses import dataclass

from jupyter_orion.utils.text import plural


@dataclass(frozen=True)
class Finding:
    """One thing that a built-in agent noticed, such as a column with missing values."""

    weight: float
    """From 0 to 100: how much it matters."""
    text: str
    about: tuple[str, ...] = ()

    @property
    def level(self) -> str:
        return "High" if self.weight >= 70 else "Medium" if self.weight >= 40 else "Low"


def ranked(findings: Sequence[Finding], most: int) -> str:
    """Format the `most` important findings as a numbered Markdown list, most important first."""
    ordered = sorted(findings, key=lambda finding: -finding.weight)
    lines = [f"{rank}. **{finding.level}:** {finding.text}" for rank, finding in enumerate(ordered[:most], 1)]
    rest = f"\n\nNot shown: {plural(len(ordered) - most, 'lesser finding')}." if len(ordered) > most else ""
    return "\n".join(lines) + rest or "Nothing stands out."


def code(value: object, length: int = 40) -> str:
    """Format a name or value from the user's file as inline code, so that it is not interpreted as Markdown."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(value)).replace("`", "'").split()) or " "
    return f"`{text if len(text) <= length else text[: length - 1] + '…'}`"
