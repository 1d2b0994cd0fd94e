"""Wires definitions, kernels, models and the store together."""

from jupyter_orion.runtime.blocking import BlockingOrion
from jupyter_orion.runtime.orion import Orion

__all__ = ["BlockingOrion", "Orion"]
