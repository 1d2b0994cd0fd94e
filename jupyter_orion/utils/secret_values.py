"""Tells which values are secret, by their names or their shape."""

import html
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus

from jupyter_orion.utils.text import REDACTED

_SECRET_WORD = re.compile(
    r"(?:key|token|secret|pass|password|passwd|passphrase|(?<=_)pwd|auth|authorization|credential)s?(?![a-z])", re.I
)
_SURELY_SECRET = re.compile(
    r"(?:(?:api|access|secret|private).?key|token|secret|(?<![a-z])pass|passw(?:or)?d|passphrase|_pwd|authorization)s?$",
    re.I,
)
_SETTING = re.compile(r"[A-Za-z][a-z]*(?:[_ -][a-z]+)*\d?|[A-Z]+(?:_[A-Z]+)*|https?://[^@?]*|[~.]?/[\w.-]+/[\w./-]*")
_PARAMETER = re.compile(
    r"(?!(?:pad|eos|bos|unk|sep|cls|mask|stop|start|end|page|next)_)(?:\w*[_.])?"
    r"(?:password|passwd|pwd|passphrase|secret|token|(?:api|access|secret|private)_?key)",
    re.IGNORECASE,
)
_NO_TEMPLATE = r"(?![{$%*<\[])"
_KEY = r"(?:password|passwd|pwd|accountkey)="
_CONNECTION_PASSWORDS = (
    re.compile(rf"(://[^\s/:@'\"]{{0,200}}:){_NO_TEMPLATE}([^\s/'\"]{{1,200}})(?=@[\w\[])"),
    # One of several key=value pairs, as in libpq, ODBC and JDBC. Commas and brackets would make it a call in code.
    re.compile(rf"((?:[;&?] ?|=[^\s,()=]{{1,200}} +){_KEY}){_NO_TEMPLATE}([^\s;&'\"]{{1,200}})", re.I),
    re.compile(rf"(\b{_KEY}){_NO_TEMPLATE}([^\s;&,()'\"]{{1,200}})(?=[;&]\w| +\w+=)", re.I),
)
# A key that a service issued, as opposed to the name of a column or of a file in a bucket.
_RANDOM = re.compile(r"(?!.*\.[a-z]{2,7}\Z)(?:(?=.*\d)(?=.*[A-Za-z])\S{12,}|\S{24,})")
_PLACEHOLDERS = {"password", "postgres", "changeme", "mypassword", "your_password", "undefined", "disabled"}
_SHORTEST = 3


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable or a header holds a secret.

    `DB_PASSWORD` always does. `AUTH_MODE` or `TOKEN_URL` does only if its value is not a plain word, URL or path.
    """
    return bool(_SURELY_SECRET.search(name) or (_SECRET_WORD.search(name) and not _SETTING.fullmatch(value)))


def may_hold_secret(name: str, value: str) -> bool:
    """The wider test, for where leaving a variable out does no harm."""
    return bool(_SECRET_WORD.search(name) or connection_passwords(value))


def connection_passwords(text: str) -> list[str]:
    return [found[2] for pattern in _patterns_for(text) for found in pattern.finditer(text)]


def blank_connection_passwords(text: str) -> str:
    for pattern in _patterns_for(text):
        text = pattern.sub(rf"\1{REDACTED}", text)
    return text


def _patterns_for(text: str) -> tuple[re.Pattern[str], ...]:
    """Most text is passed over quickly, such as megabytes of an image, whose only equals signs are its last."""
    return _CONNECTION_PASSWORDS if "@" in text or 0 <= text.find("=") < len(text) - 3 else ()


def is_secret_parameter(name: str) -> bool:
    return _PARAMETER.fullmatch(name) is not None


def secrets_among(variables: Mapping[str, str]) -> list[str]:
    """The values with a secret's name, and the passwords in any addresses.

    Nobody declared these, so one that could as well be a word or a number in a result is passed over.
    """
    named = (
        value
        for name, value in variables.items()
        if _SURELY_SECRET.search(name) or (is_secret(name, value) and _RANDOM.fullmatch(value))
    )
    in_addresses = (password for value in variables.values() for password in connection_passwords(value))
    return [value for value in (*named, *in_addresses) if _stands_out(value)]


def _stands_out(value: str) -> bool:
    is_mixed = len(value) >= 6 and not (value.isalpha() or re.fullmatch(r"[\d.,_-]+", value))
    return (is_mixed or (len(value) >= 8 and value.isalpha())) and value.lower() not in _PLACEHOLDERS


def remember(secrets: list[str], values: Iterable[str]) -> None:
    """Add values to the shared list of what is blanked, with the forms that they take in code, JSON, HTML and URLs."""
    for value in (value.strip() for value in values):
        if len(value) >= _SHORTEST and value not in secrets:
            escaped = repr(value)[1:-1], json.dumps(value)[1:-1], html.escape(value), shlex.quote(value).strip("'")
            forms = {value, *escaped, quote(value, safe="", errors="replace"), quote_plus(value, errors="replace")}
            # The longest go first, since one secret may hold another.
            secrets[:] = sorted({*secrets, *filter(None, forms)}, key=len, reverse=True)
