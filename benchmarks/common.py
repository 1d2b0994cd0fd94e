"""What the benchmarks share: the tests' real server and scripted model, and a way to time."""

import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
processes, scripted, notebooks = (
    import_module(f"support.{name}") for name in ("processes", "model_server", "notebooks")
)


def median(work: Callable[[], object], repeats: int = 5, pause: float = 1) -> float:
    """In seconds. A person pauses between messages, and the last run's kernel has to end."""
    times = []
    for _ in range(repeats):
        time.sleep(pause)
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
