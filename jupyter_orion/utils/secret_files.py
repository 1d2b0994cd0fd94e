"""Which files a model may be shown without the user having attached them, and which it may add unasked."""

import os
import re
from pathlib import Path

_CONFIG = r"(?:json|ya?ml|toml|ini|cfg|conf|config|txt|xml|properties|py|r|sh|pickle|bak|old)"
_SECRET_NAME = re.compile(
    "|".join(
        [
            r".*\.(?:env|key|pem|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|tfvars|tfstate|secret|token)(?:\.\w+)?",
            r"id_(?:rsa|dsa|ecdsa|ed25519).*|env\.(?:local|prod\w*|dev\w*)|_netrc|kubeconfig|kaggle\.json|rclone\.conf",
            r"(?:.*[_.-])?(?:key|token)(?:\.(?:json|ya?ml|toml|txt|pickle))?|profiles\.ya?ml",
            r"(?:.*[_.-])?(?:credentials|access_?keys|passwords)\.csv",
            r"(?:.*[_.-])?(?:credentials?|creds|secrets?|passwords?|passwd|service[_-]?account"
            rf"|(?:api|private|access)[_-]?keys?)(?:(?:[_.-].*)?\.{_CONFIG})?",
        ]
    ),
    re.IGNORECASE,
)
_DATA_NAME = re.compile(
    r".+\.(?:csv|tsv|parquet|pq|feather|arrow|jsonl|ndjson|geojson|npy|npz|nc|xlsx|ods|png|jpe?g|gif|webp|tiff?|pdf)(?:\.gz)?"
    r"|(?!.*(?:requirements|constraints|cmake|package|composer|deno|kernel|config|settings|manifest|launch|tasks|mcp|hook"
    r"|agent|claude|gemini|copilot|cursor|skill|readme|contributing|conventions|instructions|rules|prompt|llms)"
    r"|(?:apt|runtime|entry_points)\.).+\.(?:json|txt|md)",
    re.IGNORECASE,
)
_RESULT_NAME = re.compile(
    r".+\.(?:html?|svg|eps|txt|log|xml|pkl|pickle|joblib|rds|rdata|pt|onnx|h5|hdf5|db|sqlite3?|duckdb|docx|pptx|zip|mp4)",
    re.IGNORECASE,
)
_INSTALLED = {"venv", "site-packages", "node_modules", "bin", "requirements", "skills", "prompts"}
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File-\d")


def is_visible_within(path: Path, folder: Path) -> bool:
    """Whether `path` lies in `folder`, with no hidden or secret name on the way, once links are followed."""
    if "\0" in str(path):
        return False
    real, root = Path(os.path.realpath(path)), os.path.realpath(folder)
    return real.is_relative_to(root) and all(map(is_visible_name, real.relative_to(root).parts))


def is_visible_name(name: str) -> bool:
    return not (name.startswith(".") or _SECRET_NAME.fullmatch(name))


def is_data_file(path: Path) -> bool:
    """Whether a path from the workspace names a visible file that no program would run, or take instructions from."""
    parts = [part.lower() for part in path.parts]
    is_ordinary = all(map(is_visible_name, parts)) and _INSTALLED.isdisjoint(parts[:-1])
    return is_ordinary and bool(_DATA_NAME.fullmatch(path.name))


def is_result_file(name: str) -> bool:
    """Whether a file may be written in a folder that is meant for output: data, a report or a model, but no code."""
    return is_data_file(Path(name)) or (is_visible_name(name) and bool(_RESULT_NAME.fullmatch(name)))
