"""AI sub-agents that are notebooks."""

from typing import Any

# Kernels import `jupyter_orion.profiling`, and should not pay for the runtime.
lazy from jupyter_orion.blocking import BlockingOrion
lazy from jupyter_orion.orion import Orion
lazy from jupyter_orion.server import OrionExtension

__all__ = ["BlockingOrion", "Orion"]


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    return [{"module": "jupyter_orion", "app": OrionExtension}]
