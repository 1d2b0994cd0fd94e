"""A run on a waiting, preloaded or forked kernel must equal one on a kernel started for it."""

import asyncio
import json
import os
import sys
import sysconfig
from pathlib import Path

import nbformat
import psutil
import pytest
from support.notebooks import code, code_cells, parameters, plain_client, printed, write_agent
from support.processes import install_kernel, is_gone
from support.runs import pid_in, sleeper, start, until
from traitlets.config import Config

from jupyter_orion.definitions.catalog import scan
from jupyter_orion.kernels.prewarm.preload import preloads_for
from jupyter_orion.workspace import Workspace


@pytest.fixture
async def warm(open_orion):
    return await open_orion(waiting_kernels=1)


async def output_of(orion, name="a"):
    result = await orion.run(name)
    assert result.status == "done", result.error
    return "".join(map(printed, code_cells(result))).strip()


def kernels_and_templates():
    """Those of this process, and not of a server that it started."""
    direct = [child for child in psutil.Process().children() if not is_gone(child.pid)]
    templates = [child for child in direct if any("forkserver_main" in part for part in child.cmdline())]
    return [*templates, *(kernel for template in templates for kernel in template.children())]


@pytest.mark.parametrize(
    ("cells", "shared", "own"),
    [
        (
            [parameters("n = [1]"), "%matplotlib inline\nimport numpy as np\nfrom os import sep"],
            ("import numpy", "from os import sep"),
            (),
        ),
        (["import json, duckdb, numpy"], ("import json",), ("import duckdb", "import numpy")),
        (["import os\nos.environ['X'] = '1'\nimport numpy"], ("import os",), ()),
        (["import sys", "sys.path.insert(0, 'lib')", "import numpy"], ("import sys",), ()),
        (["%env X=1", "import numpy"], (), ()),
        (["import helper, numpy"], (), ()),
        ([code("import numpy", "skip-execution")], (), ()),
    ],
)
def test_only_imports_that_nothing_could_affect_are_preloaded(root, cells, shared, own):
    write_agent(root, "a", *cells)
    preloads = preloads_for(scan(Workspace.from_root(root)).get("a"), root)
    assert (preloads.shared, preloads.own) == (shared, own)


async def test_a_forked_kernel_behaves_as_nbclients_own(root, warm):
    probe = """print(pd.get_option('display.max_columns'), plt.get_backend(), plt.rcParams['figure.figsize'])
print(sys.path, os.getcwd())
print(sorted(name for name in globals() if not name.startswith('_')), signal.getsignal(signal.SIGCHLD))
os.system('echo from a child')
plt.plot([1, 2]);"""
    path = write_agent(root, "a", "import os, signal, sys\nimport pandas as pd\nimport matplotlib.pyplot as plt", probe)
    cold = await plain_client(nbformat.read(path, 4), root).async_execute()
    await warm.run("a")
    ours = code_cells(await warm.run("a"))[-1]
    assert sorted(printed(ours).splitlines()) == sorted(printed(cold.cells[-1]).splitlines())
    assert [output.data for output in ours.outputs if "data" in output] == [
        output.data for output in cold.cells[-1].outputs if "data" in output
    ]


async def test_runs_share_no_random_stream_and_no_state(root, warm):
    source = "print(np.random.rand(), random.random(), hasattr(np, 'mark'), 'MARK' in os.environ, 'mine' in dir())"
    write_agent(
        root,
        "a",
        "import os, random\nimport numpy.random\nimport numpy as np",
        source,
        "np.mark = mine = os.environ['MARK'] = '1'",
    )
    first, second = (await output_of(warm)).split(), (await output_of(warm)).split()
    assert (first[0] != second[0], first[1] != second[1], second[2:]) == (True, True, ["False"] * 3)


async def test_a_setting_made_before_an_import_takes_effect(root, warm):
    write_agent(
        root, "a", "import os\nos.environ['MPLBACKEND'] = 'pdf'", "import matplotlib\nprint(matplotlib.get_backend())"
    )
    assert [await output_of(warm), await output_of(warm)] == ["pdf", "pdf"]


async def test_nothing_stale_is_served(root, home, tmp_path, warm, monkeypatch):
    packages = tmp_path / "packages"
    packages.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(packages))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    spec = home / "data/kernels/mine/kernel.json"
    spec.parent.mkdir(parents=True)

    def set_spec(mark):
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec.write_text(json.dumps({"argv": argv, "display_name": "Mine", "language": "python", "env": {"MARK": mark}}))

    set_spec("spec-1")
    (packages / "seaborn.py").write_text("version = 'package-1'")
    (root / "helper.py").write_text("version = 'helper-1'")
    write_agent(
        root,
        "a",
        "import os, seaborn, helper\nprint(seaborn.version, helper.version, os.environ['MARK'])",
        kernelspec={"name": "mine"},
    )
    assert await output_of(warm) == "package-1 helper-1 spec-1"
    for change, expected in [
        (lambda: (root / "helper.py").write_text("version = 'helper-2'"), "package-1 helper-2 spec-1"),
        (lambda: (packages / "seaborn.py").write_text("version = 'package-2'"), "package-2 helper-2 spec-1"),
        (lambda: set_spec("spec-2"), "package-2 helper-2 spec-2"),
    ]:
        change()
        assert await output_of(warm) == expected


async def test_a_workspace_module_wins_over_a_preloaded_one(root, warm):
    write_agent(root, "a", "import yaml\nprint(hasattr(yaml, 'mine'))")
    assert await output_of(warm) == "False"
    (root / "yaml.py").write_text("mine = 1")
    assert await output_of(warm) == "True"


async def test_a_profiles_start_up_code_runs_before_any_import(root, home, warm):
    write_agent(root, "a", "import matplotlib\nprint(matplotlib.get_backend())")
    assert "inline" in await output_of(warm)
    (home / ".ipython/profile_default/startup/first.py").write_text("import os; os.environ['MPLBACKEND'] = 'pdf'")
    assert await output_of(warm) == "pdf"


@pytest.mark.slow
async def test_only_a_trusted_agent_is_warmed_and_idle_kernels_are_culled(root, open_orion):
    orion = await open_orion(waiting_kernels=1, waiting_seconds=4)
    write_agent(root, "a", "import json")
    await orion.warm("a")
    await asyncio.sleep(0.3)
    assert kernels_and_templates() == []
    await orion.store.permissions.trust(scan(orion.workspace).get("a"))
    await orion.warm("a")
    await until(lambda: len(kernels_and_templates()) == 2)
    assert root not in [Path(process.cwd()) for process in kernels_and_templates()]
    await until(lambda: not kernels_and_templates())


async def test_a_dead_template_fails_its_run_and_is_replaced(root, warm):
    write_agent(root, "a", sleeper())
    write_agent(root, "b", "import os, pathlib, time\nprint('fine')")
    run_id = await start(warm, "/a")
    psutil.Process(await pid_in(root / "pid")).parent().kill()
    assert "KernelDied" in (await warm.result(run_id, wait=30)).error
    assert await output_of(warm, "b") == "fine"


async def test_waiting_kernels_work_without_forking(root, open_orion):
    orion = await open_orion(waiting_kernels=1, fork_kernels=False)
    write_agent(root, "a", "import os\nprint(os.getppid())")
    assert [await output_of(orion), await output_of(orion)] == [str(os.getpid())] * 2


@pytest.mark.parametrize(
    ("package", "source", "status", "shown"),
    [
        ("seaborn", "import warnings; warnings.warn('Mind the gap')", "done", "Mind the gap"),
        ("polars", "print('A banner')", "done", "A banner"),
        ("polars", "import os; os._exit(7)", "failed", "exited with code 7"),
    ],
)
@pytest.mark.slow
async def test_what_an_import_says_or_does_shows_in_its_cell(
    root, tmp_path, warm, monkeypatch, package, source, status, shown
):
    (tmp_path / "packages").mkdir()
    (tmp_path / f"packages/{package}.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"))
    write_agent(root, "a", f"import {package}")
    result = await warm.run("a")
    assert (result.status, shown in json.dumps(code_cells(result)[0].outputs)) == (status, True)


async def test_spawned_processes_and_a_relative_path_find_workspace_modules(root, warm, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "lib")
    (root / "lib").mkdir()
    (root / "lib/mine.py").write_text("n = 3")
    (root / "helper.py").write_text("def square(n): return n * n")
    imports = "from concurrent.futures import ProcessPoolExecutor as Pool\nimport multiprocessing, helper, mine"
    write_agent(
        root, "a", imports, "print(*Pool(1, multiprocessing.get_context('spawn')).map(helper.square, [mine.n]))"
    )
    assert await output_of(warm) == "9"


async def test_a_changed_matplotlibrc_counts_at_once(root, tmp_path, warm, monkeypatch):
    settings = tmp_path / "matplotlibrc"
    monkeypatch.setenv("MATPLOTLIBRC", str(settings))
    write_agent(root, "a", "import matplotlib\nprint(matplotlib.rcParams['lines.linewidth'])")
    for width in ("3.0", "7.0"):
        settings.write_text(f"lines.linewidth: {width}")
        assert await output_of(warm) == width


async def test_a_first_install_into_the_users_site_counts_at_once(root, home, warm):
    base, packages = Path(sys.base_prefix, "bin/python3"), sysconfig.get_path("purelib")
    argv = (str(base), "-m", "ipykernel_launcher", "-f", "{connection_file}")
    spec = install_kernel(home, "base", *argv, env={"PYTHONPATH": packages})
    write_agent(root, "a", "from importlib.util import find_spec\nprint(bool(find_spec('fresh')))", kernelspec=spec)
    assert await output_of(warm) == "False"
    (site := Path(sysconfig.get_path("purelib", "posix_user", {"userbase": home / ".local"}))).mkdir(parents=True)
    (site / "fresh.py").touch()
    assert await output_of(warm) == "True"


async def test_an_administrators_kernel_manager_config_applies(root, open_orion):
    write_agent(root, "a", "print(get_ipython().kernel.parent.transport, get_ipython().kernel.parent.ip)")
    assert await output_of(await open_orion(config=Config({"KernelManager": {"ip": "127.0.0.1"}}))) == "tcp 127.0.0.1"
