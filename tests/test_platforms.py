"""Other systems' ways, simulated here: Windows, macOS, and NFS with locks that hold on one host only."""

import os
import socket

from filelock import FileLock
from support.processes import eventually

from jupyter_orion.store import locks


def test_another_hosts_process_is_alive_while_it_touches_its_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_TOUCH_SECONDS", 0.01)
    here = locks.ProcessLocks(tmp_path)
    monkeypatch.setattr(socket, "gethostname", lambda: "elsewhere")
    owner = (there := locks.ProcessLocks(tmp_path)).claim()
    file = tmp_path / f"owners/{owner}.lock"
    monkeypatch.setattr(FileLock, "acquire", lambda *_, **__: None)
    os.utime(file, (0, 0))
    eventually(lambda: file.stat().st_mtime)
    assert here.is_alive(owner)
    there.release()
    eventually(lambda: (file.touch(), os.utime(file, (0, 0)), not here.is_alive(owner))[-1])
