"""Parameters, as papermill has them: the assignments in a cell tagged `parameters`."""

import ast
import io
import json
import re
import tokenize
from pathlib import PurePath
from typing import Any, Literal, get_args

from pydantic import TypeAdapter, computed_field

from jupyter_orion.errors import WrongCall
from jupyter_orion.events import Record

TypeName = Literal["str", "int", "float", "bool", "list", "dict", "any"]

_TYPES: dict[TypeName, tuple[type, str]] = {
    "str": (str, "text"),
    "int": (int, "a whole number"),
    "float": (float, "a number"),
    "bool": (bool, "true or false"),
    "list": (list, "a list, such as [1, 2]"),
    "dict": (dict, 'an object, such as {"a": 1}'),
}
_ALIASES = {"tuple": "list", "sequence": "list", "mapping": "dict", "path": "str", "posixpath": "str"}


class Parameter(Record):
    name: str
    type: TypeName
    default: Any
    """The default's value, or its source code where `computed`."""
    computed: bool = False
    help: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_input_path(self) -> bool:
        name = self.name.lower()
        return (
            self.type in ("str", "any") and re.fullmatch(r"(.*_)?(path|file)", name) is not None and not self.is_output
        )

    @property
    def is_output(self) -> bool:
        return re.search("out|dest|save", self.name.lower()) is not None

    def convert(self, given: Any) -> Any:
        """`given`, typed by a person or sent as JSON, as a plain value of this parameter's type."""
        try:
            # The round trip leaves only values whose repr is a literal.
            return json.loads(json.dumps(self._typed(given), allow_nan=False))
        except (ValueError, TypeError):
            expected = _TYPES[self.type][1] if self.type in _TYPES else "a plain value"
            raise WrongCall(f"The parameter {self.name} takes {expected}, not {given!r}.") from None

    def _typed(self, given: Any) -> Any:
        if given is None and self.default is None:
            return None
        if isinstance(given, PurePath) or (self.type == "str" and type(given) in (str, int, float)):
            return str(given)
        value = _literal(given) if isinstance(given, str) else given
        if self.type == "any":
            return value
        if self.type == "list" and isinstance(given, str) and not given.lstrip().startswith(("[", "(", "{")):
            numeric = bool(self.default) and not self.computed and not isinstance(self.default[0], str)
            items = [item.strip() for item in given.split(",") if item.strip()]
            return [_literal(item) for item in items] if numeric else items
        if isinstance(value, bool) and self.type != "bool":
            raise TypeError
        return TypeAdapter(_TYPES[self.type][0]).validate_python(value)


def _literal(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError):
            continue
    return text


def read_parameters(source: str) -> list[Parameter]:
    """Raises SyntaxError where `source` is not Python."""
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
        default, computed = json.loads(json.dumps(ast.literal_eval(value), allow_nan=False)), False
    except (ValueError, TypeError):
        default, computed = ast.unparse(value), True
    spelled = ast.unparse(annotation) if annotation else "" if computed else type(default).__name__
    words = (_ALIASES.get(word, word) for word in re.findall(r"\w+", spelled.lower()))
    type_name: Any = next((word for word in words if word in get_args(TypeName)), "any")
    return Parameter(name=name, type=type_name, default=default, computed=computed, help=help_text)
