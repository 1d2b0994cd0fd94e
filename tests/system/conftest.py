import shlex
import subprocess

import pytest


@pytest.fixture(scope="session")
def with_mounts():
    """Wraps a command so that it alone sees what a shell line mounts."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    try:
        subprocess.run([*unshare, "true"], check=True)
    except OSError, subprocess.CalledProcessError:
        pytest.skip("This system does not let a process have mounts of its own.")
    return lambda mounts, *command: [*unshare, "sh", "-c", f"{mounts} && exec {shlex.join(map(str, command))}"]
