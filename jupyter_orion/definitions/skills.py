"""Skills: instructions in `skills/NAME/SKILL.md` that load into a chat on demand."""

import re
from functools import lru_cache
from pathlib import Path

from pydantic import Field

from jupyter_orion.definitions.definition import Problem
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.errors import DefinitionError
from jupyter_orion.events import BaseSchema
from jupyter_orion.utils.secret_files import is_visible_within
from jupyter_orion.utils.text import as_object
from jupyter_orion.workspace import Workspace, read_markdown

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


class Skill(BaseSchema):
    """A skill as parsed from its SKILL.md."""

    name: str
    description: str
    folder: str
    model_invocable: bool = Field(exclude=True)
    body: str = Field(exclude=True)

    def holds(self, path: Path) -> bool:
        """Whether `path` is one of the skill's files, and is not hidden, secret, or a link out of its folder."""
        return is_visible_within(path, Path(self.folder))


def scan_skills(workspace: Workspace) -> tuple[dict[str, Skill], list[Problem]]:
    skills: dict[str, Skill] = {}
    problems = []
    for agents_folder in dict.fromkeys(workspace.agent_folders().values()):
        for path in sorted(agents_folder.parent.glob("skills/*/SKILL.md")):
            name = agent_name(path.parent.name)
            skills.pop(name, None)
            try:
                skills[name] = _read_skill(name, path)
            except DefinitionError as error:
                problems.append(Problem(name=name, path=str(path), severity="error", message=str(error)))
    return dict(sorted(skills.items())), problems


def _read_skill(name: str, path: Path) -> Skill:
    text = read_markdown(path)
    front = _FRONT_MATTER.match(text)
    settings = _settings(front[1]) if front else {}
    body = text[front.end() :].strip() if front else text
    if not body:
        raise DefinitionError("The skill has no instructions. Write them below the front matter.")
    return Skill(
        name=name,
        description=str(settings.get("description") or body.partition("\n")[0].lstrip("# ")).strip(),
        folder=str(path.parent),
        model_invocable=str(settings.get("disable-model-invocation")).lower() != "true",
        body=body,
    )


@lru_cache(maxsize=256)
def _settings(front_matter: str) -> dict[str, object]:
    import yaml

    try:
        return as_object(yaml.safe_load(front_matter))
    except yaml.YAMLError:
        # Published skills often leave a colon unquoted in their description, which YAML refuses.
        return dict(re.findall(r"^([\w-]+):[ \t]*(.*)", front_matter, re.MULTILINE))
