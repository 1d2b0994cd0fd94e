"""Reads a provider's errors: what they say, what kind they are, and how long to wait before trying again."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from jupyter_orion.errors import ContextOverflow, ModelError, ModelUnavailable
from jupyter_orion.models.providers import Endpoint, Provider
from jupyter_orion.utils.text import as_object, sanitize_json, shorten

OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum context|too many tokens|(prompt|input|request) is too (long|large)"
    r"|exceeds? the (available context|maximum number of tokens)|reduce the length",
    re.IGNORECASE,
)
_BUSY = re.compile(r"overloaded|rate.?limit|too many requests|\b429\b", re.IGNORECASE)
_BRIEF_WAITS = (0.25, 1)
_RATE_LIMIT_WAITS = (2, 4, 8, 16, 30)  # Most limits count by the minute.
_LONGEST_WAIT = 120


def said_in(error: object, secrets: Sequence[str]) -> str:
    """The words of an error's body, with the upstream provider's own where a router passes them on."""
    upstream = None
    if isinstance(error, str):
        if re.match(r"\s*<(!doctype|html|head|body)", error, re.IGNORECASE):
            title = re.search(r"<title>(.*?)<", error, re.IGNORECASE)
            page = f"a web page ({title[1]})" if title else "a web page"
            error = f"{page}. Check that the address is the API's, which often ends in /v1."
        with suppress(ValueError, RecursionError):
            error = json.loads(error)
    while True:
        if isinstance(error, list) and error:
            error = error[0]
        elif isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
            error, upstream = inner, as_object(error.get("metadata")).get("raw") or upstream
        else:
            break
    words = (part if isinstance(part, str) else json.dumps(part) for part in (error, upstream) if part)
    return shorten(sanitize_json(": ".join(words), secrets), 600)


def explained(endpoint: Endpoint, status: int | None, said: str) -> ModelError:
    text = f"{endpoint.name} answered with an error{f' (HTTP {status})' if status else ''}: {said}"
    if status == 413 or (status != 429 and OVERFLOW.search(said)):
        return ContextOverflow(text)
    if status == 401:
        provider = endpoint.provider
        key = "" if provider.saved_key else provider.key_variable
        text += f" Check {'the token_provider' if provider.token_provider else key or 'the key in the model dialog'}."
    is_about_model = status in (401, 403, 404) or (status in (400, 422) and "model" in said.lower())
    return ModelUnavailable(text + path_hint(endpoint.provider, status)) if is_about_model else ModelError(text)


def path_hint(provider: Provider, status: int | None) -> str:
    if status == 404 and (whole := re.fullmatch(r"(.*)/(?:chat/completions|responses|messages)", provider.public_url)):
        return f" The address goes too far: try {whole[1]}."
    has_version = re.search(r"/v\d", provider.public_url.partition("//")[2])
    return f" The address may lack /v1: try {provider.public_url}/v1." if status == 404 and not has_version else ""


def why_unreachable(error: BaseException) -> str:
    """The cause of a failed connection, which the SDKs report only as "Connection error"."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if any("CERTIFICATE_VERIFY_FAILED" in str(cause) for cause in causes):
        return "its certificate is not trusted. Set SSL_CERT_FILE to a file with the authority that signed it."
    if any(isinstance(cause, TimeoutError) or "Timeout" in type(cause).__name__ for cause in causes):
        return "it did not answer in time."
    said = next((str(cause) for cause in reversed(causes) if str(cause)), "")
    return f"{said.rstrip('.')}. Check the host and the port, and that the server is running."


def wait_before_retry(failures: int, status: int | None, said: str, headers: Mapping[str, str]) -> float | None:
    """The seconds to wait after this many failures, or None if another try would not help."""
    is_passing = status is None or status in (408, 409, 429) or status >= 500
    if not is_passing or (status != 429 and OVERFLOW.search(said)):
        return None
    waits = _RATE_LIMIT_WAITS if status in (429, 529) or (status is None and _BUSY.search(said)) else _BRIEF_WAITS
    if failures > len(waits):
        return None
    with suppress(ValueError):
        if (asked := float(headers.get("retry-after", ""))) >= 0:
            return asked if asked <= _LONGEST_WAIT else None
    return waits[failures - 1]
