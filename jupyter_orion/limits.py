"""Limits on input size. They are well above real use, and make a mistake fail before it exhausts the server."""

from dataclasses import dataclass, replace

from jupyter_orion.errors import DefinitionError, KernelError, OrionError, WrongCall


@dataclass(frozen=True)
class Limit:
    """A maximum amount, with the error to raise and the advice to give when it is exceeded."""

    most: int
    unit: str
    advice: str
    error: type[OrionError] = WrongCall

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise self.error(f"{subject} has {amount:,} {self.unit}, and the limit is {self.most:,}. {self.advice}")


DEFINITION_BYTES = Limit(100_000_000, "bytes", "Clear its outputs.", DefinitionError)
DEFINITION_CELLS = Limit(20_000, "cells", "Move code into a module.", DefinitionError)
MESSAGE_CHARACTERS = Limit(1_000_000, "characters", "Attach long text as a file.")
ATTACHMENTS = Limit(1_000, "attachments", "Name their folder instead.")
ATTACHMENT_BYTES = Limit(250_000_000, "bytes", "Put it where the kernel can read it, and give its path.")
OUTPUT_CHARACTERS = Limit(1_000_000, "characters", "Save it to a file, and assign the path.", KernelError)
TRANSFERRED_FILES = Limit(1_000, "files", "Use fewer, or a kernel that sees the workspace.", KernelError)
TRANSFERRED_BYTES = replace(ATTACHMENT_BYTES, error=KernelError)

CHAT_TURNS = 200
"""How many of a chat's latest turns the parent is given."""
CELL_OUTPUTS = 10_000
CELL_OUTPUT_CHARACTERS = 200_000_000
REPLY_BYTES = 100_000_000
