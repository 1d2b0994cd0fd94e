"""The Jupyter Server extension."""

from jupyter_orion.server.extension import OrionExtension

__all__ = ["OrionExtension"]
