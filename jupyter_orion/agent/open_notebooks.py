"""How a run reaches the notebooks that its user has open."""

from pathlib import Path
from typing import Protocol

from jupyter_orion.events import NotebookReply, NotebookRequest, UserCell


class OpenNotebooks(Protocol):
    """The Jupyter server implements this, in `server/notebooks.py`."""

    async def request(self, path: Path, request: NotebookRequest) -> NotebookReply | None:
        """Have a browser tab carry out the request, or return None if no tab has the notebook.

        Raises TabClosed, once, if the tab that the run came from or was using has gone.
        """

    async def run_without_tab(self, path: Path, cells: list[UserCell]) -> list[UserCell]:
        """Run cells on the notebook's kernel up to the first that fails. Raises WrongCall if it cannot be used."""
