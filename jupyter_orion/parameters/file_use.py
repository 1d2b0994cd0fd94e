"""What an agent's code plainly does with the file that a parameter names."""

import re
from typing import Literal

FileUse = Literal["read", "written", "both", "unknown"]

_ARGUMENT = r"\(\s*(?:\w+\s*=\s*)?(?:(?:Path|str)\()?NAME\b"
WRITING_FUNCTIONS = (
    r"to_(?:csv|excel|parquet|json|html|pickle|feather|markdown|latex|hdf|netcdf)|write_(?!text|bytes)\w+|sink_\w+"
    r"|save(?:fig|txt|z)?|ggsave|ExcelWriter|PdfPages|remove|unlink"
)
_WRITTEN = (
    rf"\b(?:{WRITING_FUNCTIONS}){_ARGUMENT}"
    r"""|\bNAME\)?(?:,|\.open\()\s*(?:mode\s*=\s*)?["'][rbt]*[wax+][bt+]*["']|\bNAME\)?\.(?:write_|unlink)"""
    r"""|>\s*"?[${]+NAME\b|\bwrite[._]\w+\(\w+,\s*(?:file\s*=\s*)?NAME\b"""
)
_READ = (
    rf"\b(?:read|load|scan_|review_)[\w.]*{_ARGUMENT}|\bNAME\)?\.read_"
    r"""|\bopen\(NAME\s*(?:\)|,\s*(?:["']rb?["']|encoding|newline))"""
    r"""|(?i:\b(?:from|join|read_\w+\())\s*["']?\{NAME\b"""
)


def file_use(name: str, code: str) -> FileUse:
    """How `code` uses the file in the variable `name`. One that is only printed, or unused, counts as read."""
    uses = "\n".join(line for line in code.splitlines() if name in line)
    is_written, is_read = (re.search(pattern.replace("NAME", re.escape(name)), uses) for pattern in (_WRITTEN, _READ))
    if is_written:
        return "both" if is_read else "written"
    unprinted = re.sub(r"\bprint\([^()]*\)", "", uses)
    return "read" if is_read or not re.search(rf"\b{re.escape(name)}\b", unprinted) else "unknown"
