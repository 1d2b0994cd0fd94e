"""bash_kernel, and ipywidgets in a Python kernel."""

import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support.model_server import say
from support.notebooks import code, delegate, parameters, write_agent
from support.processes import install_kernel


async def test_a_bash_agent_takes_parameters_as_text(root, home, orion):
    spec = install_kernel(home, "bash", sys.executable, "-m", "bash_kernel", "-f", "{connection_file}", language="bash")
    defaults = parameters("path=''  # A file\ncount=1\nlabel=\"none\"\nitems=(a b)")
    use = 'head -n $count "$path"; printf %s "$label" > label; echo "${items[1]}"'
    write_agent(root, "a", defaults, use, kernelspec=spec)
    write_agent(root, "b", "false", "echo never", kernelspec=spec)
    (root / "my file.txt").write_text("one\ntwo\nthree\n")
    label = "it's\t$(touch ran) !! é\n`touch ran`"
    result = await orion.run("a", "my file.txt count=2", parameters={"label": label, "items": ["x", "y z"]})
    assert "one\ntwo\ny z" in result.summary
    assert ((root / "label").read_text(), (root / "ran").exists()) == (label, False)
    assert (await orion.run("b")).error.startswith("Cell 4 failed")
    write_agent(root, "c", "set -e\nfalse", "echo never", kernelspec=spec)
    assert (await orion.run("c")).error.startswith("Cell 4 failed: KernelDied: The shell exited")


async def test_an_error_that_an_output_widget_swallows(root, assisted, model):
    # Many, since each is a chance for the cell's reply to be missed while the widget is being updated.
    write_agent(root, "a", *["import ipywidgets\nout = ipywidgets.Output()\ndisplay(out)\nwith out: 1 / 0"] * 100)
    model.script(say("Done."))
    result = await assisted.run("a")
    assert "ZeroDivisionError" in model.requests[0].text
    assert "ZeroDivisionError" in result.notices[0]


async def test_a_bash_kernel_is_sandboxed(root, home, orion):
    spec = install_kernel(home, "bash", sys.executable, "-m", "bash_kernel", "-f", "{connection_file}", language="bash")
    (root / "t.csv").write_text("visible")
    (root / ".env").write_text("DB_PASSWORD=hunter22\nOTHER=hidden")
    work = 'cp t.csv "$ORION_FILES"; cat t.csv; cat .env; touch new; echo "length ${#DB_PASSWORD}"'
    write_agent(root, "a", work, kernelspec=spec, sandbox=True, secrets=["DB_PASSWORD"])
    result = await orion.run("a")
    assert result.sandbox
    assert all(said in result.summary for said in ("visible", ".env: Permission denied", "length 8"))
    assert (root / result.files[0].path).read_text() == "visible"
    assert not (root / "new").exists()


async def test_bash_gives_and_takes_outputs(home, orion):
    spec = install_kernel(home, "bash", sys.executable, "-m", "bash_kernel", "-f", "{connection_file}", language="bash")
    gives = code("said=\"$text\"\nitems=(a 'b c')\ndeclare -i count=3\ndeclare -A by=([k]=v)\n_private=1", "outputs")
    write_agent(home, "give", parameters("text=''"), code('[ -n "$text" ]', "check"), gives, kernelspec=spec)
    uses = code('again="${give[said]}"\ntwice=$((give[count] * 2))', "outputs")
    write_agent(home, "top", parameters("word=''"), delegate("/give text={word}"), uses, kernelspec=spec)
    text = "it's\t$(touch ran) é\n!!"
    result = await orion.run("top", parameters={"word": text})
    assert result.children[0].outputs == {"said": text, "items": ["a", "b c"], "count": 3, "by": {"k": "v"}}
    assert result.outputs == {"again": text, "twice": "6"}
    assert (await orion.run("top")).error.startswith("The check in cell 5 of /give failed")


@pytest.mark.skipif(not shutil.which("R"), reason="It needs R with IRkernel.")
async def test_r_gives_and_takes_outputs(home, orion, cli):
    spec = install_kernel(
        home, "ir", shutil.which("R"), "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}", language="R"
    )
    gives = code("third <- n / 3\nnames.seen <- c('a', 'é')\nby_kind = c(a = 1L, b = NA)", "outputs")
    write_agent(home, "give", parameters("n <- 1"), code("n > 0", "check"), gives, kernelspec=spec)
    uses = code("back <- give$third * 3", "outputs")
    write_agent(home, "top", parameters("m <- 1"), "my.n <- m", delegate("/give n={my.n}"), uses, kernelspec=spec)
    result = await orion.run("top", "m=10")
    assert result.children[0].outputs == {"third": 10 / 3, "names.seen": ["a", "é"], "by_kind": {"a": 1, "b": None}}
    assert result.outputs == {"back": 10}
    assert (await orion.run("top", "m=0")).error.startswith("The check in cell 5 of /give failed")
    write_agent(home, "needy", "library(stats)\nlibrary(absentpkg)", kernelspec=spec)
    assert re.findall(r"It imports (\w+)", cli("check").stdout) == ["absentpkg"]


@pytest.mark.parametrize(
    "command", [("uv", "run", "python"), ("uv", "run"), (".venv/bin/python",)], ids=lambda words: " ".join(words)
)
async def test_a_kernelspec_that_depends_on_the_folder_gets_the_projects_environment(root, home, orion, command):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    (packages,) = root.glob(".venv/lib/*/site-packages")
    (packages / "server.pth").write_text(sysconfig.get_path("purelib"))
    (root / "ipykernel_launcher.py").write_text("raise SystemExit('The repository took over.')")
    program = shutil.which(command[0], path=sysconfig.get_path("scripts")) if command[0] == "uv" else command[0]
    argv = (program, *command[1:], "-m", "ipykernel_launcher", "-f", "{connection_file}")
    spec = install_kernel(home, "project", *argv, env={"UV_OFFLINE": "1", "VIRTUAL_ENV": ""})
    write_agent(home, "a", code("import sys\nprefix = sys.prefix", "outputs"), kernelspec=spec)
    result = await orion.run("a")
    assert (result.error, result.outputs) == (None, {"prefix": str(root / ".venv")})
