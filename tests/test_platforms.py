"""Other systems' ways, simulated here: Windows, macOS, and NFS with locks that hold on one host only."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from support.model_server import say
from support.notebooks import parameters, write_agent
from support.processes import eventually

from jupyter_orion.agent.tools import notebook
from jupyter_orion.definitions.binding import Binding, link_external_files
from jupyter_orion.definitions.catalog import scan
from jupyter_orion.kernels import reaper
from jupyter_orion.kernels.prewarm.staleness import versions_of
from jupyter_orion.notebook.restarts import _write_times
from jupyter_orion.store import locks
from jupyter_orion.utils import files
from jupyter_orion.workspace import Workspace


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


async def test_a_run_notebook_that_is_held_open_is_still_saved(root, orion, monkeypatch):
    def replace(partial, target, rename=Path.replace):
        if Path(target).exists():
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        return rename(partial, target)

    write_agent(root, "a", "import time; time.sleep(0.5)", "print(6 * 7)")
    monkeypatch.setattr(Path, "replace", replace)
    result = await orion.run("a")
    assert (result.status, "## Summary" in (root / result.notebook).read_text()) == ("done", True)
    assert not list(root.rglob("*.partial"))


def test_an_outside_file_is_copied_for_a_gateway_where_no_link_can_be_made(root, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(22, "A required privilege is not held by the client")

    (outside := tmp_path / "outside.txt").write_text("from outside")
    write_agent(root, "a", parameters("path = ''"))
    monkeypatch.setattr(Path, "symlink_to", refuse)
    workspace = Workspace.from_root(root)
    given = Binding(values={"path": str(outside)}, attachments=[], prose="")
    linked = link_external_files(given, scan(workspace).agents["a"], workspace).values["path"]
    assert (Path(linked).is_absolute(), (root / linked).read_text()) == (False, "from outside")


async def test_bash_is_offered_only_where_there_is_one(assisted, model, monkeypatch):
    model.script(say("Hi."), say("Hi."))
    await assisted.ask("Hi")
    monkeypatch.setattr(notebook, "which", lambda _: None)
    await assisted.ask("Hi")
    assert ["bash" in request.tools for request in model.requests] == [True, False]


def test_a_change_shows_where_ctime_is_the_time_of_creation(tmp_path):
    (file := tmp_path / "module.py").touch()
    os.utime(file, (later := int(file.stat().st_ctime) + 60, later))
    assert (versions_of([str(file)]), later in _write_times(tmp_path)) == ([later * 10**9], True)


def test_without_proc_a_kernels_children_are_ended_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(reaper, "_HAS_PROC", False)
    command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    own, other = (
        subprocess.Popen(command, stdin=subprocess.PIPE, env={reaper.MARK: str(tmp_path / name)}) for name in "ab"
    )
    with own, other, subprocess.Popen(command, stdin=subprocess.PIPE, env={}, start_new_session=True) as in_group:
        reaper.start_reaper(in_group.pid, tmp_path / "a", None).communicate()
        assert (own.wait(10), in_group.wait(10), other.poll()) == (-9, -9, None)


def test_new_contents_outlast_a_failed_copy_over_an_open_file(tmp_path, monkeypatch):
    (tmp_path / "a.ipynb").mkdir()
    monkeypatch.setattr(files, "_rename", lambda *_: False)
    with pytest.raises(IsADirectoryError):
        files.atomic_write(tmp_path / "a.ipynb", [b"new"])
    assert (tmp_path / "a.partial").read_text() == "new"
