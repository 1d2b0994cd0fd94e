"""Finds passwords and keys in a notebook, by their look."""

import re
from collections.abc import Iterator

from jupyter_orion.findings import Finding

_NAME = r"(?:passw(?:or)?d|pwd|secret|(?:api|secret|access|auth|hf|github|bot)[_-]?(?:key|token)|\btoken)"
# The group `value` marks a kind that only its surroundings identify.
_KINDS = {
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    # A digit and a capital tell an "sk-" key from the class names in scikit-learn's HTML.
    "an API key": r"\b(?:sk-(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{20,}|sk-(?:[a-z0-9]+-){0,2}[a-f0-9]{32,}"
    r"|[sr]k_live_\w{16,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,}|xox[abprs]-[\w-]{10,})",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?=[\s\S]{0,200}[\w+/]{40})",
    "a password in an address": r"\w://[^\s:/@{]+:(?P<value>[^\s:/@{$]{3,})@",
    "a password or key": rf"""(?i){_NAME}["'\]]{{0,2}}\s*[=:]\s*["'](?P<value>[^\s"']{{6,}})["']""",
    "a password in a command": rf"(?im)(?:^[ \t]*%env +\w*|--|\bexport +\w*){_NAME}[= ](?P<value>\S{{6,}})",
}
_PLACEHOLDER = re.compile(
    r"(?i)your|example|placeholder|change.?me|dummy|xxxx|\*\*\*|\.\.\.|^[\"']?[<{$\[]"
    r"|^(?:my|the|insert|enter)?[_-]?(?:pass(?:w(?:or)?d)?|secret|token|api[_-]?key)(?:[_-]here)?$"
)
_EMBEDDED_FILE = re.compile(r";base64,[\w+/=]+")


def secret_findings(cells: list[dict[str, object]]) -> Iterator[Finding]:
    """Yield a finding for each cell that seems to hold a secret. The finding never quotes the secret."""
    for number, cell in enumerate(cells, 1):
        for part, where in (("source", "Cell"), ("outputs", "The saved output of cell")):
            text = _EMBEDDED_FILE.sub("", "\n".join(_strings(cell.get(part))))
            if found := max(_secrets(text), default=None):
                is_sure, kind = found
                yield (
                    Finding(98, f"{where} {number} holds a secret, {kind} by its look. Revoke it, and remove it.")
                    if is_sure
                    else Finding(65, f"{where} {number} may hold {kind}. If it is real, revoke it and remove it.")
                )


def without_secrets(text: str) -> str:
    for pattern in _KINDS.values():
        text = re.sub(pattern, "…", text)
    return text


def _secrets(text: str) -> Iterator[tuple[bool, str]]:
    """Yield the kind of each secret, after whether it surely is one. A plain word may be a name or a sample."""
    for kind, pattern in _KINDS.items():
        for match in re.finditer(pattern, text):
            value = match.groupdict().get("value")
            if not _PLACEHOLDER.search(value or match[0]):
                yield value is None or bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value)), kind


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in _strings(item))
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if not key.startswith(("image/", "application/pdf"))])
