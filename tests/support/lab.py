"""A pytest plugin that drives JupyterLab in a real browser."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from support.notebooks import PYTHON, code, write_notebook
from support.processes import install_kernel

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
CELLS = "[...[...jupyterapp.shell.widgets('main')].find(w => w.title.label === 'work.ipynb').model.cells]"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def shared_context():
    """Playwright holds the thread's event loop while it is open, so it must not outlive the module."""
    chromium = os.environ.get("JUPYTER_ORION_TEST_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_context(
            viewport={"width": 1300, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
        )


@pytest.fixture
def context(shared_context):
    """Its cache is shared between tests, which spares each one the loading of JupyterLab."""
    yield shared_context
    for page in shared_context.pages:
        page.close()


class Lab:
    def __init__(self, page, server, project, layout=""):
        self.page, self.server, self.project = page, server, project
        self.composer = page.get_by_label("Message Orion")
        self.panel = page.locator(".orion-Panel")
        self.notebook = page.locator(".jp-Notebook").first
        self.reply = self.panel.get_by_role("article").last
        page.goto(
            f"{server.url}lab/workspaces/{layout}{project.name[-4:]}/tree/{quote(project.name)}?token={server.TOKEN}"
        )
        expect(page.locator(".jp-DirListing-item", has_text="penguins.csv")).to_be_visible()
        self.show()
        self.click("New chat")

    def show(self):
        tab = self.page.locator(".lm-TabBar-tab[title^='Orion']")
        expect(tab).to_be_visible()
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
        if tab.get_attribute("aria-selected") != "true":
            tab.click()

    def reload(self):
        self.page.reload()
        self.show()

    def send(self, text):
        self.composer.fill(text)
        self.composer.press("Enter")

    def click(self, name):
        self.panel.get_by_role("button", name=name, exact=True).last.click()

    def confirm(self, name, text=None):
        dialog = self.page.locator(".jp-Dialog")
        if text:
            dialog.get_by_role("textbox").fill(text)
        dialog.get_by_role("button", name=name).click()

    def open_notebook(self, *sources, kernelspec=PYTHON):
        write_notebook(self.project / "work.ipynb", list(map(code, sources)), kernelspec=kernelspec)
        self.reopen_notebook()

    def reopen_notebook(self):
        self.command("docmanager:open", path=f"{self.project.name}/work.ipynb")
        self.wait_for_kernel()

    def reload_with_notebook(self):
        self.reload()
        self.reopen_notebook()

    def another_tab(self):
        """The same notebook in a second tab."""
        other = Lab(self.page.context.new_page(), self.server, self.project, layout="other")
        other.reopen_notebook()
        return other

    def install_kernel(self, python):
        name = f"project-{self.project.name[-4:]}"
        argv = (str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}")
        kernelspec = install_kernel(self.server.log.parent, name, *argv)
        self.page.evaluate("jupyterapp.serviceManager.kernelspecs.refreshSpecs()")
        return kernelspec

    def cell_ids(self):
        return self.page.evaluate(f"{CELLS}.map(cell => cell.id)")

    def sources(self):
        return self.page.evaluate(f"{CELLS}.map(cell => cell.sharedModel.getSource())")

    def set_source(self, index, source):
        self.page.evaluate(f"source => {CELLS}[{index}].sharedModel.setSource(source)", source)

    def type_in(self, index, text):
        """Type at the end of a cell."""
        self.notebook.locator(".cm-content").nth(index).locator("> .cm-line").last.click()
        self.page.keyboard.press("Control+End")
        self.page.keyboard.type(text)

    def wait_for_kernel(self):
        self.page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext?.session?.kernel?.status === 'idle'")

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")

    def assert_accessible(self):
        """In each theme, axe-core finds nothing serious in what the extension draws."""
        self.page.evaluate(AXE.read_text())
        for theme in ("JupyterLab Dark", "JupyterLab Dark High Contrast", "JupyterLab Light"):
            self.command("apputils:change-theme", theme=theme)
            expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
            expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
            # Syntax colours are the theme's own.
            found = self.page.evaluate("axe.run({include: ['.orion-Root'], exclude: ['.orion-Root pre code span']})")[
                "violations"
            ]
            serious = [
                (rule["id"], node["html"], node["failureSummary"])
                for rule in found
                if rule["impact"] in ("serious", "critical")
                for node in rule["nodes"]
            ]
            assert serious == [], theme

    def command(self, name, /, **arguments):
        return self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => 0)", [name, arguments]
        )


@pytest.fixture
def open_lab(context, project_on):
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error) if "jupyter-orion" in (error.stack or "") else None)
    yield lambda server: Lab(page, server, project_on(server))
    assert errors == []


@pytest.fixture
def lab(open_lab, server, model):
    return open_lab(server)


@pytest.fixture
def plain_lab(open_lab, plain_server):
    return open_lab(plain_server)
