"""AI sub-agents that are notebooks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jupyter_orion.blocking import BlockingOrion
    from jupyter_orion.orion import Orion

__all__ = ["BlockingOrion", "Orion"]


def __getattr__(name: str) -> Any:
    # Kernels import `jupyter_orion.profiling`, and should not pay for the runtime.
    if name in __all__:
        return getattr(import_module("jupyter_orion.blocking"), name)
    raise AttributeError(name)


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from jupyter_orion.server import OrionExtension

    return [{"module": "jupyter_orion", "app": OrionExtension}]
