"""`@variable` between our kernel and a project's that has an older pandas and no pyarrow."""

import subprocess
import venv

import pytest
from jupyter_client import BlockingKernelClient
from support.model_server import say
from support.notebooks import write_agent
from support.processes import install_kernel

MAKE = """import numpy, pandas
df = pandas.DataFrame({"n": [1, 2, 3], "s": ["a", None, "c"], "k": pandas.Categorical([*"xyx"])}, index=[5, 7, 9])
tables = {"only": df}
array = numpy.arange(6.0).reshape(3, 2)"""
SHOW = "print('got', df.n.sum(), df.s.isna().sum(), df.k.dtype, tables['only'].index.max(), array.sum())"


@pytest.mark.timeout(400)
def test_variables_cross_in_both_directions(server, project, model):
    venv.create(project / ".venv", with_pip=True, symlinks=True)
    python = project / ".venv/bin/python"
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "ipykernel", "pandas<3"], check=True
    )
    install_kernel(server.log.parent, "older", str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}")
    write_agent(project, "show", SHOW)

    for source, target in (("older", "python3"), ("python3", "older")):
        kernel = server.call("POST", "../../api/kernels", {"name": source})["id"]
        client = BlockingKernelClient(connection_file=str(server.log.parent / f"data/runtime/kernel-{kernel}.json"))
        client.load_connection_file()
        client.start_channels()
        client.execute(MAKE, reply=True, timeout=60)
        client.stop_channels()
        request = {"folder": project.name, "kernel_id": kernel}
        model.script(say("Shown."), say("Profiled."), say("Profiled."))
        assert server.run(text="/show @df @tables @array", kernel=target, **request)["kernel"] == target
        assert "got 6 1 category 9 15.0" in model.requests[0].text
        for name in ("df", "array"):
            server.run(text=f"/data-profiler @{name}", **request)
            assert "**3 rows**" in model.requests[-1].text
        server.request("DELETE", f"../../api/kernels/{kernel}")
