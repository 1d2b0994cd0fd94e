"""The manual's examples run, and its tables are complete."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from jupyter_orion.cli import orion
from jupyter_orion.settings import OrionSettings, load_settings

CHECKOUT = Path(__file__).parents[1]


def page(name):
    return (CHECKOUT / name).read_text(encoding="utf-8")


def python_example(name):
    return re.search(r"```python\n(.*?)```", page(name), re.DOTALL)[1]


def test_the_readme_commands(root, penguins_csv, cli):
    shutil.copytree(CHECKOUT / "example", root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tmp", "my-agent*"))
    shutil.copy(penguins_csv, root)
    commands = re.findall(r"^jupyter orion (.*)", page("README.md"), re.MULTILINE)
    assert [cli(*shlex.split(command)).returncode for command in commands] == [0] * 4


def test_the_python_example(root, penguins_csv):
    shutil.copy(penguins_csv, root)
    printed = subprocess.check_output([sys.executable, "-c", python_example("docs/api.md")], cwd=root, text=True)
    assert re.fullmatch(r"done \.agents/.*\n\['data-profiler'\]\n", printed)


def test_the_settings_example(home):
    (home / "config/jupyter_orion_config.py").write_text(python_example("docs/settings.md"))
    assert load_settings().providers["lab"]["key_variable"] == "LAB_KEY"


def test_every_setting_and_command_is_documented():
    assert [
        name for name in OrionSettings.class_trait_names(config=True) if f"| `{name}` |" not in page("docs/settings.md")
    ] == []
    assert [name for name in orion.commands if f"`{name}" not in page("docs/using.md")] == []
