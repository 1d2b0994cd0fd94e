"""Cells and kernels that misbehave without saying so."""

import asyncio
import json
import os
import sys

import psutil
import pytest
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.provisioning import KernelProvisionerFactory
from support.model_server import call, say
from support.notebooks import PYTHON, code_cells, printed, write_agent
from support.processes import KEY, install_kernel, is_gone
from support.runs import answer, pid_in, settled, start, until
from traitlets.config import Config

from jupyter_orion import limits

SEND = """kernel = get_ipython().kernel
def send(kind, content):
    kernel.session.send(kernel.iopub_socket, kind, content, parent=kernel.get_parent())
"""


async def test_a_failed_shell_command_is_told_to_the_model_and_the_user(root, assisted, model):
    write_agent(root, "a", "def f(code):\n    !exit {code}\nf(3)\n!true", "exit(keep_kernel=True)", "print('on')")
    model.script(say("Done."))
    result = await assisted.run("a")
    assert (result.status, result.cells_run) == ("done", 3)
    assert result.notices == ["Cell 4 went on after a failure. The command `exit 3` ended with exit code 3."]
    assert "exit code 3" in model.requests[0].text


async def test_a_shell_prompt_meets_the_deadline(root, orion):
    write_agent(root, "a", "!read x", limits={"cell-seconds": 1})
    assert "timed out" in (await orion.run("a")).error


async def test_a_kernel_that_dies_between_cells_does_not_blame_the_next(root, assisted, model):
    write_agent(root, "a", "import os; open('pid', 'w').write(str(os.getpid()))")
    model.script(call("insert_cell", source="1"), say("Gone."))
    run_id = await start(assisted, "/a")
    await settled(assisted, run_id)
    os.kill(pid := await pid_in(root / "pid"), 9)
    await until(lambda: not psutil.pid_exists(pid))
    await asyncio.sleep(0.5)  # For the news to come from its parent.
    await answer(assisted, run_id, "once")
    await settled(assisted, run_id)
    assert "This cell did not run: after the one before it, the kernel was ended" in model.requests[1].results[0]


async def test_a_restart_behind_our_back_is_a_death(root, orion):
    write_agent(root, "a", SEND + "send('status', {'execution_state': 'restarting'}); import time; time.sleep(99)")
    assert "Cell 4 failed: KernelDied: The kernel was restarted" in (await orion.run("a")).error


async def test_whatever_a_kernel_sends_is_kept_or_noted(root, orion):
    odd = r"""send('stream', {'text': 5})
send('display_data', {'data': {'text/plain': ['a', 'b']}, 'metadata': None})
send('execute_result', {'data': {'text/plain': 'c'}, 'execution_count': 'x'})
send('display_data', b'{"data": {"application/json": {"n": NaN}, "text/plain": "\\ud800"}}')
send('nonsense', {})
send('update_display_data', {'data': 1})
send('stream', b'[]')
kernel.iopub_socket.send_multipart([b'junk'])
print('last')"""
    late = "import threading; go = threading.Event(); parent = kernel.get_parent()\n"
    late += "def later(): go.wait(); kernel.session.send(kernel.iopub_socket, 'stream', {'text': 'late'}, parent)\n"
    write_agent(
        root, "a", SEND + odd, late + "t = threading.Thread(target=later); t.start()", "go.set(); t.join()", "len?"
    )
    result = await orion.run("a")
    sent, threaded, _, helped = code_cells(result)
    assert (result.status, result.notices) == ("done", [])
    assert [output.data["text/plain"] for output in sent.outputs if "data" in output] == ["ab", "c", "\ufffd"]
    assert (printed(sent)[0], "cannot be read" in printed(sent), printed(sent)[-5:]) == ("5", True, "last\n")
    assert printed(threaded) == "late"
    assert "number of items" in helped.outputs[0].data["text/plain"]
    json.loads((root / result.notebook).read_text(), parse_constant=lambda word: 1 / 0)


async def test_a_flood_of_displays_keeps_the_first_and_the_last(root, orion, monkeypatch):
    monkeypatch.setattr(limits, "CELL_OUTPUTS", 3)
    write_agent(root, "a", "for n in range(50): display(n)")
    shown = [output.data["text/plain"] for output in code_cells(await orion.run("a"))[0].outputs]
    assert shown == ["0", "1", "2", "[… 46 outputs left out …]", "49"]


async def test_a_port_that_is_taken_is_tried_again(root, home, orion):
    program = """import os, runpy, sys
if not os.path.exists(sys.argv[1]):
    open(sys.argv[1], 'w'); sys.exit('ZMQError: Address already in use')
del sys.argv[1]; runpy.run_module('ipykernel_launcher', run_name='__main__')"""
    spec = install_kernel(home, "racy", sys.executable, "-c", program, str(root / "tried"), "-f", "{connection_file}")
    write_agent(root, "a", "1", kernelspec=spec)
    assert ((await orion.run("a")).status, (root / "tried").exists()) == ("done", True)


@pytest.mark.parametrize("is_default", [False, True])
async def test_a_provisioner_starts_its_kernel(root, home, tmp_path, orion, monkeypatch, is_default):
    package = tmp_path / "site/marking-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: marking\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[jupyter_client.kernel_provisioners]\nmarking = marking:Marking\n")
    (package.parent / "marking.py").write_text("""from jupyter_client.provisioning import LocalProvisioner
class Marking(LocalProvisioner):
    async def launch_kernel(self, cmd, **options):
        return await super().launch_kernel(cmd, **{**options, 'env': {**options['env'], 'MARK': 'provisioned'}})""")
    monkeypatch.syspath_prepend(package.parent)
    KernelProvisionerFactory.clear_instance()  # It finds only the provisioners that were installed before it.
    command = (sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}")
    spec = install_kernel(home, "own", *command, metadata={"kernel_provisioner": {"provisioner_name": "marking"}})
    if is_default:
        monkeypatch.setenv("JUPYTER_DEFAULT_PROVISIONER_NAME", "marking")
        spec = PYTHON
    write_agent(root, "a", "import os; print(os.environ['MARK'], os.getcwd(), os.getpid())", kernelspec=spec)
    result = await orion.run("a")
    mark, folder, pid = printed(code_cells(result)[0]).split()
    assert (mark, folder, result.notices) == ("provisioned", str(root), [])
    await until(lambda: is_gone(int(pid)))


async def test_a_kernelspec_as_ipykernel_installs_it_is_forked(root, home, orion):
    command = (sys.executable, "-Xfrozen_modules=off", "-m", "ipykernel_launcher", "-f", "{connection_file}")
    shows = "import psutil, sys; print(sys._xoptions, psutil.Process().parent().cmdline())"
    write_agent(root, "a", shows, kernelspec=install_kernel(home, "env", *command))
    summary = (await orion.run("a")).summary
    assert ("{'frozen_modules': 'off'}" in summary, "forkserver_main.py" in summary) == (True, sys.platform == "linux")


async def test_the_workspace_is_the_kernels_first_folder(root, orion):
    write_agent(root, "a", "%cd ..", "%cd -", "open('here', 'w').close()")
    await orion.run("a")
    assert (root / "here").exists()


async def test_a_key_that_is_printed_in_pieces_is_blanked(root, orion):
    (root / "key").write_text(KEY)
    write_agent(root, "a", "for letter in open('key').read(): print(letter, end='', flush=True)")
    assert printed(code_cells(await orion.run("a"))[0]) == "[redacted]"


async def test_a_broken_kernelspec_is_named_in_the_result_and_the_log(root, home, orion, caplog):
    install_kernel(home, "mine", "unused", language="julia")
    (home / "data/kernels/mine/kernel.json").write_text("{")
    write_agent(root, "a", "1", kernelspec={"name": "mine", "language": "julia", "display_name": "Mine"})
    with caplog.at_level("INFO", "jupyter_orion"):
        result = await orion.run("a")
    assert "cannot be loaded" in result.error
    assert f"run {result.run_id} of /a ended as failed" in caplog.text


async def test_the_configured_kernelspec_manager_is_used(root, open_orion):
    class Finder(KernelSpecManager):
        def find_kernel_specs(self):
            return {"conda-env-py": ""}

        def get_kernel_spec(self, name):
            argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            return KernelSpec(argv=argv, display_name=name, language="python", env={"FOUND_BY": "finder"})

    write_agent(root, "a", "import os; print(os.environ['FOUND_BY'])", kernelspec={"name": "conda-env-py"})
    orion = await open_orion(config=Config({"ServerApp": {"kernel_spec_manager_class": Finder}}))
    assert "finder" in (await orion.run("a")).summary
