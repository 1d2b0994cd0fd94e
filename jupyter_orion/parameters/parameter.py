"""Parameters, as papermill has them: the assignments in a cell tagged `parameters`."""

import ast
import io
import json
import re
import tokenize
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from pathlib import PurePath
from typing import Any, Literal, get_args

from pydantic import Field, TypeAdapter, computed_field
from pydantic_core import to_jsonable_python

from jupyter_orion.errors import WrongCall
from jupyter_orion.events import BaseSchema
from jupyter_orion.parameters.file_use import FileUse
from jupyter_orion.utils.secret_values import is_secret_parameter

TypeName = Literal["str", "int", "float", "bool", "list", "dict", "any"]

_TYPES: dict[TypeName, tuple[type, str]] = {
    "str": (str, "text"),
    "int": (int, "a whole number"),
    "float": (float, "a number"),
    "bool": (bool, "true or false"),
    "list": (list, "a list, such as [1, 2]"),
    "dict": (dict, 'an object, such as {"a": 1}'),
}
_ALIASES = {"tuple": "list", "set": "list", "sequence": "list", "mapping": "dict"}
# What a message can give only as a list or as text, and a default or an annotation shows to be something else.
_CONTAINERS = {"tuple": tuple, "set": set}
_FROM_TEXT = {
    "path": "__import__('pathlib').Path",
    "datetime": "__import__('datetime').datetime.fromisoformat",
    "date": "__import__('datetime').date.fromisoformat",
    "timestamp": "__import__('pandas').Timestamp",
    "decimal": "__import__('decimal').Decimal",
}
_CHECKS: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "decimal": Decimal,
}
_OUTPUT_NAME = re.compile(r"output|(?:\b|_)(?:out|dest|destination|save)(?:file|dir|folder|path|name)?s?(?:\b|_)")
_CONSTRUCTOR = re.compile(
    r"(?:(?:pathlib|datetime|dt|pd|pandas|decimal)\.)?(\w+)(?:\.(?:today|now|home|cwd|fromisoformat))?"
    r"\([^()]*\)(?:\.(?:resolve|absolute|expanduser)\(\))*(?: [-+/] .*)?"
)


class Parameter(BaseSchema):
    """One value that a caller can set, with the type that its annotation or its default shows."""

    name: str
    type: TypeName
    default: Any
    """The default's value, or its source code where `computed`."""
    computed: bool = False
    help: str = ""

    python_type: str = Field(default="", exclude=True)
    """A key of `_CONTAINERS` or `_FROM_TEXT`."""
    has_literal_items: bool = Field(default=False, exclude=True)
    """It is a list of numbers or the like, and not of text."""
    has_int_keys: bool = Field(default=False, exclude=True)
    is_strict: bool = Field(default=True, exclude=True)
    """Its type is declared. One that is only read off the default also takes None, and any number for a whole one."""
    is_optional: bool = Field(default=False, exclude=True)
    use: FileUse = Field(default="unknown", exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_input_path(self) -> bool:
        name = self.name.lower()
        return (
            self.type in ("str", "any") and re.fullmatch(r"(.*_)?(path|file)", name) is not None and not self.is_output
        )

    @property
    def is_secret(self) -> bool:
        return self.type in ("str", "any") and is_secret_parameter(self.name)

    @property
    def is_output(self) -> bool:
        return self.use == "written" or _OUTPUT_NAME.search(self.name.lower()) is not None

    def convert(self, given: Any) -> Any:
        """`given`, typed by a person or sent as JSON, as a value of this parameter's type whose repr is a literal."""
        try:
            return _plain(self._typed(given))
        except ValueError, TypeError, ArithmeticError, RecursionError:
            expected = _TYPES[self.type][1] if self.type in _TYPES else "a plain value"
            if self.python_type in _FROM_TEXT:
                expected = f"a {self.python_type}" + " such as 2024-03-17" * self.python_type.startswith("date")
            elif self.type == "int" and not self.is_strict:
                expected = "a number"
            raise WrongCall(f"The parameter {self.name} takes {expected}, not {given!r}.") from None

    def as_python(self, value: Any) -> str:
        """A converted value as source code."""
        is_built = self.python_type in _FROM_TEXT and isinstance(value, str)
        return f"{_FROM_TEXT[self.python_type]}({value!r})" if is_built else repr(value)

    def _typed(self, given: Any) -> Any:
        is_text = self.type == "str" and not self.is_optional
        is_none = given is None or (not is_text and isinstance(given, str) and given in ("None", "null"))
        if is_none and (self.is_optional or not self.is_strict):
            return None
        if self.python_type in _FROM_TEXT and isinstance(given, str | int | float | PurePath | date | Decimal):
            _CHECKS.get(self.python_type, str)(str(given))
            return str(given)
        if isinstance(given, PurePath) or (self.type == "str" and type(given) in (str, int, float)):
            return str(given)
        value = _literal(given) if isinstance(given, str) else given
        if self.type == "any":
            return value
        if self.type == "list" and isinstance(given, str) and not given.lstrip().startswith(("[", "(", "{")):
            items = [item.strip() for item in given.split(",") if item.strip()]
            value = [_literal(item) for item in items] if self.has_literal_items else items
        if isinstance(value, bool) and self.type != "bool":
            raise TypeError
        if self.type == "int" and not self.is_strict and isinstance(value, float) and not value.is_integer():
            return value
        typed: Any = TypeAdapter(_TYPES[self.type][0]).validate_python(value)
        if self.has_int_keys:  # JSON has only text for keys.
            return {int(key) if re.fullmatch(r"-?\d+", str(key)) else key: item for key, item in typed.items()}
        return _CONTAINERS[self.python_type](typed) if self.python_type in _CONTAINERS else typed


def _plain(value: Any) -> Any:
    """`value` in built-in types, whose repr can be trusted. Raises if no literal can stand for it."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    for container in (list, tuple, set):
        if isinstance(value, container):
            return container(map(_plain, value))
    return json.loads(json.dumps(value, allow_nan=False))


def _literal(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except ValueError, SyntaxError, TypeError:
            continue
    return text


def read_parameters(source: str) -> list[Parameter]:
    """The parameters that a Python cell declares. Raises SyntaxError if it is not Python."""
    source = re.sub(r"^[%!].*$", "", source, flags=re.MULTILINE)
    statements = ast.parse(source).body
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string.lstrip("# ").strip() for token in tokens if token.type == tokenize.COMMENT}
    parameters = {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                annotation = None
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=ast.expr() as value):
                pass
            case _:
                continue
        help_text = comments.get(statement.lineno) or comments.get(statement.end_lineno or 0, "")
        parameters[name] = _parameter(name, annotation, value, help_text)
    return list(parameters.values())


def _parameter(name: str, annotation: ast.expr | None, value: ast.expr, help_text: str) -> Parameter:
    try:
        literal = _plain(ast.literal_eval(value))
        default, computed, spelled = to_jsonable_python(literal), False, type(literal).__name__
    except ValueError, TypeError:
        literal, default, computed = None, ast.unparse(value), True
        built = _CONSTRUCTOR.fullmatch(default)
        spelled = built[1] if built and built[1].lower() in _FROM_TEXT else ""
    words = re.findall(
        r"\w+", (_type_names(annotation) if annotation else spelled).lower().replace("posixpath", "path")
    )
    # In `datetime.date`, only the last word names the type.
    words = [word for word, following in pairwise([*words, ""]) if (word, following) != ("datetime", "date")]
    first = next((word for word in words if word in (*get_args(TypeName), *_ALIASES, *_FROM_TEXT)), "any")
    type_name: Any = "str" if first in _FROM_TEXT else _ALIASES.get(first, first)
    return Parameter(
        name=name,
        type=type_name,
        default=default,
        computed=computed,
        help=help_text,
        python_type=first if first in (*_CONTAINERS, *_FROM_TEXT) else "",
        has_literal_items=type_name == "list"
        and (
            not {"int", "float"}.isdisjoint(words)
            or (isinstance(default, list) and str not in map(type, default or [""]))
        ),
        has_int_keys=type_name == "dict" and isinstance(literal, dict) and {type(key) for key in literal} == {int},
        is_strict=annotation is not None,
        is_optional=(default is None and not computed) or not {"none", "optional"}.isdisjoint(words),
    )


def _type_names(annotation: ast.expr) -> str:
    """An annotation as text, with the types of its choices in place of each `Literal[...]`."""

    def types_of(literal: re.Match[str]) -> str:
        choices = _literal(literal[1])
        return " ".join(type(choice).__name__.removesuffix("Type") for choice in choices)

    return re.sub(r"Literal(\[[^\]]*\])", types_of, ast.unparse(annotation))
