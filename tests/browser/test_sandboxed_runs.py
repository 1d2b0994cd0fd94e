"""A sandboxed analysis in the panel: no approvals, its files, undo, and full access."""

import pytest
from playwright.sync_api import expect
from support.model_server import call, say

CHART = "import os, matplotlib.pyplot as plt; plt.plot([1, 2]); plt.savefig(os.environ['ORION_FILES'] + '/chart.png')"
SCRIPT = (
    "from IPython.display import *; display(HTML('<script>window.hit = 1</script>end'), Javascript('window.hit = 1'))"
)


@pytest.mark.slow
def test_an_analysis_asks_nothing_and_lists_its_files(lab, model):
    steps = [f"import pandas as pd; df = pd.read_csv('penguins.csv'); df.iloc[{n}:].shape" for n in range(5)]
    steps += [SCRIPT, CHART, "df.head(2).to_csv(os.environ['ORION_FILES'] + '/top.csv')"]
    saves = [call("save_file", source=name, destination=f"out/{name}") for name in ("chart.png", "top.csv")]
    model.script(*(call("insert_cell", source=step) for step in steps), *saves, say("See ![The chart](chart.png)"))
    lab.send("analyse")
    expect(lab.reply.get_by_alt_text("The chart")).to_be_visible()
    expect(lab.reply.get_by_role("img", name="Sandboxed")).to_be_visible()
    files = lab.reply.get_by_role("group", name="Files")
    files.get_by_role("button", name="top.csv", exact=True).click()
    expect(lab.page.get_by_role("dialog")).to_contain_text("Adelie")
    lab.click("Close")
    with lab.page.expect_download() as download:
        lab.click("Download top.csv")
    assert download.value.path().read_text() == (lab.project / "out/top.csv").read_text()
    lab.click("Save top.csv to the workspace")
    lab.click("Save")
    expect(lab.page.locator(".lm-TabBar-tab", has_text="top.csv")).to_be_visible()
    lab.click("Undo")
    expect(lab.reply).to_contain_text("Undone")
    assert list((lab.project / "out").iterdir()) == []

    lab.click("Open notebook")
    expect(lab.notebook).to_contain_text("Javascript object")
    assert lab.page.evaluate("window.hit") is None

    lab.click("Full access")
    expect(lab.panel).to_contain_text("without this chat's variables")
    model.script(call("insert_cell", source="open('free', 'w')"), say("Written."))
    lab.send("write")
    lab.click("Allow once")
    expect(lab.reply).to_contain_text("Written.")
    assert (lab.project / "free").exists()
    lab.reload()
    expect(lab.panel.get_by_role("button", name="Full access")).to_have_attribute("aria-pressed", "true")
