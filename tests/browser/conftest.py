import os
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop while it is open, so it must not outlive the module."""
    chromium = os.environ.get("JUPYTER_ORION_TEST_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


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

    def command(self, name, **arguments):
        return self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => 0)", [name, arguments]
        )


@pytest.fixture
def open_lab(browser, project_on):
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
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
