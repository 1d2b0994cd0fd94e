"""The manual's examples run, and its tables are complete."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.notebooks import parameters, write_agent

from jupyter_orion.agent.tools.mcp_connection import McpConnection
from jupyter_orion.cli import orion
from jupyter_orion.settings import OrionSettings, load_settings

CHECKOUT = Path(__file__).parents[1]


def page(name):
    return (CHECKOUT / name).read_text(encoding="utf-8")


def examples(name, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.slow
def test_the_readme_commands(root, penguins_csv, cli):
    shutil.copytree(CHECKOUT / "example", root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tmp", "my-agent*"))
    shutil.copy(penguins_csv, root)
    commands = re.findall(r"^jupyter orion (.*)", page("README.md"), re.MULTILINE)
    assert [cli(*shlex.split(command)).returncode for command in commands] == [0] * 7


@pytest.mark.slow
def test_the_python_examples(root, penguins_csv):
    shutil.copy(penguins_csv, root)
    printed = subprocess.check_output([sys.executable, "-c", "\n".join(examples("docs/api.md"))], cwd=root, text=True)
    assert re.fullmatch(r"done \.agents/.*\n\['data-profiler'\]\ndone\n", printed)


@pytest.mark.slow
def test_the_crontab_line(root, penguins_csv, cli):
    shutil.copytree(
        CHECKOUT / "example/.agents", root / ".agents", dirs_exist_ok=True, ignore=shutil.ignore_patterns("tmp")
    )
    (line,) = examples("docs/teams.md", "crontab")
    assert not re.search(r"(?<!\\)%", line)
    command = line.split(maxsplit=5)[5].replace(r"\%", "%")
    command = command.replace("/path/to/.venv", sys.prefix).replace("/path/to/project", str(root))
    # cron gives a shell next to no environment, and starts it in the home folder.
    bare = {"PATH": "/usr/bin:/bin", **{name: os.environ[name] for name in ("HOME", "JUPYTER_DATA_DIR")}}

    def job():
        ended = subprocess.run(["/bin/sh", "-c", command], env=bare, cwd=bare["HOME"], capture_output=True, check=False)
        (report,) = (root / "reports").iterdir()
        return ended.returncode, report.read_text()

    rows = penguins_csv.read_text().splitlines(keepends=True)
    (root / "penguins.csv").write_text("".join(rows))
    untrusted = job()
    assert cli(*re.findall("`jupyter orion (trust .*)`", page("docs/teams.md"))[0].split()).returncode == 0
    passed = job()
    (root / "penguins.csv").write_text("".join(rows[:150]))
    expected = [(1, "is not trusted"), (0, "119 penguins"), (1, "Check failed")]
    for (status, report), (wanted, text) in zip([untrusted, passed, job()], expected, strict=True):
        assert (status, text in report) == (wanted, True)


def test_the_settings_examples(home):
    config = "\n".join([*examples("docs/settings.md"), *examples("docs/integrations.md")])
    (home / "config/jupyter_orion_config.py").write_text(config)
    settings = load_settings()
    assert settings.providers["lab"]["key_variable"] == "LAB_KEY"
    assert [McpConnection(name, settings, []).name for name in settings.mcp_servers] == ["search", "warehouse"]


def test_the_authoring_examples(root, cli):
    (declared,), (listed,) = examples("docs/authoring.md"), examples("docs/authoring.md", "json")
    count = "rows = open(path).readlines()[1:]; print(sum('yes' in row for row in rows), 'of', len(rows))"
    cells = [parameters(f"{declared}months = 12"), count]
    write_agent(root, "churn", *cells, description="Finds customers who may leave.", **json.loads(f"{{{listed}}}"))
    assert cli("test", "churn").stdout.endswith("3 passed\n")


def test_links_lead_to_pages_and_headings():
    for source in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page(source)):
            target = source.parent / name if name else source
            assert target.exists(), (source, name)
            headings = re.findall(r"^#+ (.*)", page(target), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], source


def test_every_setting_and_command_is_documented():
    assert [
        name for name in OrionSettings.class_trait_names(config=True) if f"| `{name}` |" not in page("docs/settings.md")
    ] == []
    assert [name for name in orion.commands if f"`{name}" not in page("docs/using.md")] == []
