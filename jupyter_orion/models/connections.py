"""The model and the keys that the user saved from the panel, in a file that only they can read."""

from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError

from jupyter_orion.errors import StorageError
from jupyter_orion.events import BaseSchema
from jupyter_orion.utils.files import atomic_write


class Connection(BaseSchema):
    base_url: str = ""
    key: str = Field(default="", repr=False)


class Connections(BaseSchema):
    """The contents of connections.json: the saved default model, and each provider's address and key."""

    model: str = ""
    providers: dict[str, Connection] = {}

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json(_path(folder).read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return cls()
        except OSError, ValidationError:
            # The cause is left out, since it would quote the file.
            raise StorageError(f"{_path(folder)} cannot be read. Remove it, and connect the model again.") from None

    def save(self, folder: Path) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic_write(_path(folder), [self.model_dump_json(indent=2).encode()], mode=0o600)
        except OSError as error:
            raise StorageError(f"{_path(folder)} cannot be written: {error.strerror}.") from error


def _path(folder: Path) -> Path:
    return folder / "connections.json"
