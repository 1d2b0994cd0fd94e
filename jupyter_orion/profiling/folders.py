"""Takes the files of a folder or a glob as one table."""

import glob
import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from jupyter_orion.errors import UnreadableFile
from jupyter_orion.findings import code
from jupyter_orion.profiling.source import Database, TableSource, literal
from jupyter_orion.utils.text import listed, plural

_PART = re.compile(r".*\.(?:(parquet|pq)|[ct]sv(?:\.gz)?)", re.IGNORECASE)


def find_parts(path: Path) -> list[Path]:
    """Return the Parquet or CSV files that a glob matches, or that are in a folder at any depth."""
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    found = sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207 - Path.glob takes no absolute pattern.
    # Spark and Delta Lake keep files that are not data in folders such as _temporary.
    found = [file for file in found if not any(part.startswith("_") for part in file.parts[len(path.parts) :])]
    parts = {file: match for file in found if (match := _PART.fullmatch(file.name)) and file.is_file()}
    if len({match[1] is None for match in parts.values()}) > 1:
        raise UnreadableFile(f"{path} has both Parquet and CSV files. Choose with a glob, such as '*.parquet'.")
    return [file for file in parts if file.stat().st_size]


def combined(parts: dict[Path, TableSource], database: Database) -> TableSource:
    """Stack the files' rows, matching columns by name. A folder called `year=2024` adds a column."""
    root, first = os.path.commonpath([file.parent for file in parts]), next(iter(parts.values()))
    columns: dict[Path, dict[tuple[str, int], str]] = {}
    for file, part in parts.items():
        own = columns[file] = {(name, part.names[:n].count(name)): f"c{n}" for n, name in enumerate(part.names)}
        if not own.keys() & next(iter(columns.values())).keys():
            raise UnreadableFile(f"{file} shares no column with {next(iter(parts))}. Name one file, or use a glob.")
        for key, value in re.findall(r"([^/=]+)=([^/]*)/", file.relative_to(root).as_posix()):
            is_number = part.is_typed and re.fullmatch(r"0|[1-9]\d{0,14}", value)
            sql = "NULL" if value == "__HIVE_DEFAULT_PARTITION__" else value if is_number else literal(unquote(value))
            own.setdefault((key, 0), sql)
    keys = list(dict.fromkeys(key for own in columns.values() for key in own))
    selected = ([f"{own.get(key, 'NULL')} AS c{n}" for n, key in enumerate(keys)] for own in columns.values())
    queries = (f"SELECT {', '.join(s)} FROM ({part.query})" for s, part in zip(selected, parts.values(), strict=True))
    query = " UNION ALL ".join(queries)
    labels = {file: code(file.relative_to(root).as_posix(), 80) for file in parts}
    notes = [f"The rows are those of {plural(len(parts), 'file')}: {listed(list(labels.values()))}."]
    notes += [note for part in parts.values() for note in part.notes]
    doubts = list({d: f"{labels[file]}: {d}" for file, part in parts.items() for d in part.doubts}.values())
    if uneven := [code(key[0]) for key in keys if not all(key in own for own in columns.values())]:
        doubts.insert(0, f"Only some files have {listed(uneven)}. If they are not one table, narrow `path` to a glob.")
    names, types = [name for name, _ in keys], list(map(str, database.sql(query).types))
    delimiters = "".join({part.delimiter for part in parts.values()})
    return replace(first, query=query, delimiter=delimiters, names=names, types=types, notes=notes, doubts=doubts)
