"""What the built-in /data-profiler runs in its kernel."""

from jupyter_orion.profiling.files import read_table
from jupyter_orion.profiling.plots import draw
from jupyter_orion.profiling.report import report
from jupyter_orion.profiling.statistics import profile

__all__ = ["draw", "profile", "read_table", "report"]
