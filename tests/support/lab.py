"""A pytest plugin that drives JupyterLab in a real browser."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from support.notebooks import PYTHON, code, write_notebook

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"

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
    def __init__(self, page, server, project):
        self.page, self.server, self.project = page, server, project
        self.composer = page.get_by_label("Message Orion")
        self.panel = page.locator(".orion-Panel")
        self.reply = self.panel.get_by_role("article").last
        page.goto(f"{server.url}lab/workspaces/{project.name[-4:]}/tree/{quote(project.name)}?token={server.TOKEN}")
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

    def open_notebook(self, *sources):
        write_notebook(self.project / "work.ipynb", list(map(code, sources)), kernelspec=PYTHON)
        self.command("docmanager:open", path=f"{self.project.name}/work.ipynb")
        self.wait_for_kernel()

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
