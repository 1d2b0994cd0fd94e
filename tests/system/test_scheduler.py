"""The manual's notebook, as a job of the real Jupyter Scheduler."""

import re
import shutil
from pathlib import Path

import nbformat
import requests
from support.notebooks import PYTHON
from support.processes import eventually

CHECKOUT = Path(__file__).parents[2]


def test_a_job_succeeds_or_fails_with_its_team(plain_server, project_on):
    project, jobs = project_on(plain_server), f"{plain_server.url}scheduler/jobs"
    shutil.copytree(
        CHECKOUT / "example/.agents", project / ".agents", dirs_exist_ok=True, ignore=shutil.ignore_patterns("tmp")
    )
    for step in ("ingest", "check", "model", "species"):
        plain_server.call("POST", f"agents/season-{step}/trust", folder=project.name)
    source = re.findall("```python\n(.*?)```", (CHECKOUT / "docs/teams.md").read_text(), re.DOTALL)[-1]
    cell = nbformat.v4.new_code_cell(source.replace("/path/to/project", str(project)))
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": PYTHON}), project / "weekly.ipynb")
    headers = {"Authorization": f"token {plain_server.TOKEN}"}

    def run_job():
        body = {
            "name": "weekly",
            "input_uri": f"{project.name}/weekly.ipynb",
            "runtime_environment_name": "",
            "output_formats": ["ipynb"],
        }
        created = requests.post(jobs, json=body, headers=headers, timeout=60)
        assert created.ok, created.text

        def final_status():
            status = requests.get(f"{jobs}/{created.json()['job_id']}", headers=headers, timeout=60).json()["status"]
            return status in ("COMPLETED", "FAILED") and status

        return eventually(final_status, 100, pause=0.5), (project / "reports/latest.html").read_text()

    status, report = run_job()
    assert (status, "119 penguins" in report) == ("COMPLETED", True)
    (project / "penguins.csv").write_text(
        "".join((project / "penguins.csv").read_text().splitlines(keepends=True)[:150])
    )
    status, report = run_job()
    assert (status, "Check failed" in report) == ("FAILED", True)
