"""How parameters are read and set in each language that can be given values."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from jupyter_orion.errors import WrongCall
from jupyter_orion.parameters.parameter import Parameter, read_parameters
from jupyter_orion.utils.text import as_text

_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_R_VALUE = rf"""(?:{_QUOTED}|\((?:{_QUOTED}|[^()"'])*+\)|[^#"'\n;])++"""
_R_LINE = re.compile(rf"^[ \t]*([A-Za-z][\w.]*) *(?:<-|=) *({_R_VALUE});? *(?:#(.*))?$", re.MULTILINE)
_R_WORD = re.compile(rf"{_QUOTED}|\bc\(|\)|\b(?:TRUE|FALSE|T|F|NULL)\b|(?<![\w.])\d[\d.]*(?:[eE][+-]?\d+)?L?")
_R_AS_PYTHON = {"c(": "[", ")": "]", "TRUE": "True", "T": "True", "FALSE": "False", "F": "False", "NULL": "None"}
_BASH_PIECE = r""""(?:\\.|[^"\\])*+"|'[^']*+'|\\."""
_BASH_VALUE = rf"""\((?:{_BASH_PIECE}|[^()"'\\])*+\)|(?:{_BASH_PIECE}|\$\([^()]*+\)|[^\s"'\\;()])*+"""
_BASH_LINE = re.compile(
    rf"^[ \t]*(?:export +|declare +(?:-[aix]+ +)?)?([A-Za-z_]\w*)=({_BASH_VALUE});?(?: +#(.*)| *)$", re.M
)
_LIKE_AN_ASSIGNMENT = re.compile(r"^[ \t]*(?:[a-z]+ +(?:-\w+ +)?)?([A-Za-z_][\w.]*)(?: *<-| *=(?!=))", re.MULTILINE)


@dataclass(frozen=True)
class Language:
    parameters: Callable[[str], list[Parameter]]
    assignment: Callable[[str, Any], str]
    """Takes a value that has been through `Parameter.convert`, and writes it as a literal."""


def _as_parameter(name: str, python: str, source: str, comment: str) -> Parameter:
    """A parameter for an assignment. `python` is its default as a Python literal, where it can be written as one."""
    try:
        (parameter,) = read_parameters(f"value = {python}")
    except SyntaxError, ValueError:
        parameter = Parameter(name=name, type="any", default=source, computed=True)
    default = source if parameter.computed else parameter.default
    return parameter.model_copy(
        update={"name": name, "default": default, "help": comment.strip("# "), "is_strict": True}
    )


def _r_parameters(source: str) -> list[Parameter]:
    def in_python(word: re.Match[str]) -> str:
        if word[0][0].isdigit():  # In R, a number is a whole one only with an L.
            return word[0][:-1] if word[0].endswith("L") else word[0] + ".0" * word[0].isdigit()
        return _R_AS_PYTHON.get(word[0], word[0])

    found = _R_LINE.findall(source)
    return [_as_parameter(name, _R_WORD.sub(in_python, value), value.strip(), note) for name, value, note in found]


def _r_literal(value: Any) -> str:
    if isinstance(value, dict):
        return f"list({', '.join(f'{_r_literal(key)} = {_r_literal(item)}' for key, item in value.items())})"
    if isinstance(value, list | tuple | set):
        is_vector = len({type(item) for item in value} - {int}) <= 1 and not any(
            isinstance(item, list | dict | None) for item in value
        )
        return f"{'c' if is_vector else 'list'}({', '.join(map(_r_literal, value))})"
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    return json.dumps(value, ensure_ascii=False) + "L" * (isinstance(value, int) and abs(value) < 2**31)


def _bash_parameters(source: str) -> list[Parameter]:
    def in_python(value: str) -> str:
        if re.search(r"[$`~]", re.sub(r"'[^']*'", "", value)):
            return ""
        if value.startswith("("):
            return repr(shlex.split(value[1:-1]))
        return repr("".join(shlex.split(value)))  # bash has only text, in which 3.10 is not 3.1.

    return [_as_parameter(name, in_python(value), value, note) for name, value, note in _BASH_LINE.findall(source)]


def _bash_literal(value: Any) -> str:
    if isinstance(value, list | tuple | set) and not any(isinstance(item, list | dict) for item in value):
        return f"({' '.join(map(_bash_literal, value))})"
    text = value if isinstance(value, str) else json.dumps(value)
    if "\0" in text:
        raise WrongCall("A value for bash cannot hold a NUL character.")
    if text.isprintable() and text.isascii():
        return shlex.quote(text)
    # The kernel types its cells into a terminal, where a tab or a control character would act as a key.
    return (
        "$'" + "".join(chr(byte) if chr(byte).encode().isalnum() else f"\\x{byte:02x}" for byte in text.encode()) + "'"
    )


LANGUAGES = {
    "python": Language(read_parameters, lambda name, value: f"{name} = {value!r}"),
    "r": Language(_r_parameters, lambda name, value: f"{name} <- {_r_literal(value)}"),
    "bash": Language(_bash_parameters, lambda name, value: f"{name}={_bash_literal(value)}"),
}


def unread_assignments(source: str, read: list[Parameter]) -> list[str]:
    """The names that a parameters cell in R or bash seems to set, and that did not become parameters."""
    known = {parameter.name for parameter in read}
    return [name for name in _LIKE_AN_ASSIGNMENT.findall(source) if name not in known]


def outputs_assignment(name: str, outputs: Any, language: str) -> str:
    """Code that sets `name` to a step's outputs. bash gets an associative array, with JSON for what is nested."""
    if language != "bash" or not isinstance(outputs, dict):
        return LANGUAGES[language].assignment(name, outputs)
    items = " ".join(f"[{_bash_literal(key)}]={_bash_literal(as_text(value))}" for key, value in outputs.items())
    return f"unset {name}; declare -A {name}=({items})"


def assignments(values: dict[str, Any], language: str, parameters: Sequence[Parameter] = ()) -> str:
    """Code that sets `values`. In Python, a parameter such as a `Path` gets a value of that type."""
    typed = {parameter.name: parameter for parameter in parameters if language == "python"}
    return "\n".join(
        f"{name} = {typed[name].as_python(value)}" if name in typed else LANGUAGES[language].assignment(name, value)
        for name, value in values.items()
    )
