"""Small helpers for text that people and models read."""

import difflib
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

SHORTEST_SECRET = 8  # Local servers get placeholders such as "none", which must not be blanked out.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\0-\x08\x0b-\x1f\x7f-\x9f]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~#&!]|(?<![^\W_])_|_(?![^\W_])")
REDACTED = "[redacted]"


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no name is close."""
    match = nearest(word, known)
    return f" Did you mean {match}?" if match else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def omission(characters: int) -> str:
    return f"\n[… {characters:,} characters left out …]\n"


def head_and_tail(text: str, budget: int) -> str:
    if len(text) <= budget:
        return text
    half = budget // 2
    return text[:half] + omission(len(text) - 2 * half) + text[len(text) - half :]


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def escape_control_characters(text: str) -> str:
    """Show control characters as escape sequences, so that they cannot hide code that the user is approving."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def redact(text: str, secrets: Iterable[str]) -> str:
    """Blank each secret, and the start of one that `shorten` has cut."""
    for secret in secrets:
        if secret[:SHORTEST_SECRET] in text:
            # A short or plain one may also be part of a word, as "postgres" is.
            is_plain = len(secret) < SHORTEST_SECRET or (secret.isalpha() and len(secret) < 2 * SHORTEST_SECRET)
            whole_word = rf"(?:(?<![^\W_])|(?<=\dm)|(?<=\\[nt])){re.escape(secret)}(?![^\W_])"
            text = re.sub(whole_word, REDACTED, text) if is_plain else text.replace(secret, REDACTED)
            for length in range(len(secret) - 1, SHORTEST_SECRET - 1, -1) if "…" in text else ():
                text = text.replace(f"{secret[:length]}…", "[redacted]…")
    return text


def as_list(value: Any) -> list[Any]:
    """Wrap a single item in a list, since people and models often give one item where a list is expected."""
    return value if isinstance(value, list) else [value]


def as_text(value: Any) -> str:
    """Text as it is, and any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_object(value: Any) -> dict[str, Any]:
    """`value` if it is a JSON object, and else an empty one."""
    return value if isinstance(value, dict) else {}


def sanitize_json(value: Any, secrets: Sequence[str] = ()) -> Any:
    """Make parsed JSON safe to write again, by replacing NaN, infinities, lone surrogates and secrets."""
    if isinstance(value, str):
        whole = value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return redact(whole, secrets)
    if isinstance(value, dict):
        return {sanitize_json(key, secrets): sanitize_json(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [sanitize_json(item, secrets) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)


def block_quote(text: str) -> str:
    """Plain text as one line of a Markdown quotation."""
    return f"> {escape_markdown(' '.join(text.split()))}"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def without_remote_loads(markdown: str) -> str:
    """Keep Markdown from loading anything remote, by breaking images and HTML tags with an invisible word joiner."""
    if re.search(r"(?:src|srcset|style|background|poster|href|data)\s*=", markdown, re.IGNORECASE):
        markdown = re.sub(r"<(?=[A-Za-z])", "<\u2060", markdown)
    return markdown.replace("![", "!\u2060[")
