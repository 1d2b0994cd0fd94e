"""What a model is told at the start, and what it can list and read."""

import base64
import io
from datetime import date

import pandas as pd
import pytest
from PIL import Image
from support.model_server import call, say
from support.notebooks import code, markdown, write_agent, write_notebook

from jupyter_orion.agent.table_preview import preview

TABLE = pd.DataFrame({"name": ["a, b", "two\nlines", "c", "d"], "n": [1, 2, 3, 4]})


async def opening(orion, model, text, **options):
    model.script(say("Done."))
    result = await orion.ask(text, **options)
    return model.requests[0].messages[-1]["content"].removesuffix(text), result


def images_in(request):
    parts = (
        part for message in request.messages if isinstance(message["content"], list) for part in message["content"]
    )
    urls = (part["image_url"]["url"] for part in parts if "image_url" in part)
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


async def test_the_opening(root, assisted, model):
    (root / "data").mkdir()
    (root / "data/flights.csv").write_text("origin;delay\nJFK;12\nEWR;3\n")
    (root / "other.csv").write_text("unnamed\n1\n")
    for secret in (".env", "credentials.csv"):
        (root / secret).write_text("hush\n1\n")
    write_notebook(root / "work.ipynb", [])
    text, result = await opening(assisted, model, "Late flights? See credentials.csv", notebook="work.ipynb")
    assert date.today().isoformat() in text
    assert f"pandas {pd.__version__}" in text
    assert "Files: data/flights.csv, other.csv, work.ipynb\n" in text
    assert "active notebook: work.ipynb" in text
    assert "data/flights.csv: 2 rows, 2 columns\norigin;delay\nJFK;12" in text
    assert [word for word in ("hush", "unnamed", ".env") if word in text] == []
    assert result.reads == ["data/flights.csv"]


async def test_the_opening_stays_small(root, assisted, model):
    for number in range(300):
        (root / f"folder_{number % 9}").mkdir(exist_ok=True)
        (root / f"folder_{number % 9}/2026-01-{number}_measurement.csv").touch()
    for name in "abcdef":
        pd.DataFrame({f"column_{n}": [0.123456789] * 5 for n in range(400)}).to_csv(root / f"{name}.csv")
    text, _ = await opening(assisted, model, "a.csv b.csv c.csv d.csv e.csv f.csv")
    assert len(text) < 1300
    assert "a.csv: 5 rows, 401 columns" in text
    assert "list_files" in text


async def test_a_workflow_agent_gets_no_opening(root, assisted, model):
    write_agent(root, "a", "1")
    model.script(say("Done."))
    await assisted.run("a")
    assert "Today is" not in model.requests[0].text


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda path: TABLE.to_csv(path, index=False)),
        ("t.csv", lambda path: TABLE.to_csv(path, index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n")),
        ("t.tsv", lambda path: TABLE.to_csv(path, index=False, sep="\t")),
        ("t.parquet", TABLE.to_parquet),
        ("t.xlsx", lambda path: TABLE.to_excel(path, index=False)),
    ],
)
def test_a_tables_shape(tmp_path, name, write):
    write(tmp_path / name)
    shape, lines = preview(tmp_path / name)
    assert "4 rows" in shape
    assert shape.endswith("2 columns")
    assert lines[0].startswith("name")


def test_a_shape_that_is_not_certain_says_so(tmp_path):
    (large := tmp_path / "large.csv").write_text("a,b\n" + "10,20\n" * 300_000)
    (noted := tmp_path / "noted.csv").write_text("A note\na,b\n1,2\n3,4\n")
    (broken := tmp_path / "broken.parquet").write_text("no")
    assert preview(large)[0] == "about 300,000 rows, 2 columns"
    assert preview(noted)[0].startswith("about ")
    assert preview(broken) == ("", [])


async def test_list_files(root, assisted, model):
    (root / "data/2026").mkdir(parents=True)
    for name in ("data/2026/a.CSV", "notes.md", ".env", "data/id_rsa"):
        (root / name).write_text("12")
    calls = [{}, {"glob": "*.csv"}, {"path": "data"}, {"path": ".."}, {"path": ".agents"}, {"path": "nope"}]
    model.script(sum((call("list_files", **arguments) for arguments in calls), say("")), say("Done."))
    await assisted.ask("look")
    listed = model.requests[1].results
    assert listed[:3] == ["data/\nnotes.md (2 bytes)", "data/2026/a.CSV (2 bytes)", "data/2026/"]
    assert all(result.startswith("Error") for result in listed[3:])


async def test_a_notebook_is_read_as_cells_and_an_image_as_an_image(root, assisted, model):
    Image.new("RGB", (4000, 100), "red").save(root / "wide.bmp")
    Image.new("RGBA", (3, 2)).save(root / "small.png")
    (root / "fake.png").write_text("text")
    plot = {"image/png": base64.b64encode((root / "small.png").read_bytes()).decode()}
    shown = [
        {"output_type": "stream", "name": "stdout", "text": ["a\n", "b\n"]},
        {"output_type": "display_data", "data": plot},
    ]
    write_notebook(root / "work.ipynb", [markdown("# Title"), code("draw()") | {"outputs": shown}])
    model.script(
        sum((call("read_file", path=name) for name in ("work.ipynb", "wide.bmp", "fake.png")), say("")), say("Done.")
    )
    result = await assisted.ask("look")
    notebook, _, fake = model.requests[1].results
    assert (
        notebook
        == "[id cell-1, markdown]\n```\n# Title\n```\n\n[id cell-2, code]\n```\ndraw()\n```\nOutput:\na\nb\n[image]"
    )
    assert [image.size for image in images_in(model.requests[1])] == [(3, 2), (1568, 39)]
    assert "cannot be read as an image" in fake
    assert result.reads == ["work.ipynb", "wide.bmp"]


async def test_an_attached_image_reaches_the_model_and_can_be_read_again(tmp_path, assisted, model):
    Image.new("RGB", (5, 7)).save(photo := tmp_path / "photo.jpg")
    chat = (await assisted.new_chat("")).id
    model.script(say("A photo."), call("read_file", path="photo.jpg"), say("Still."))
    await assisted.ask("what is this?", attachments=[photo], chat_id=chat)
    await assisted.ask("look again", chat_id=chat)
    assert [[image.size for image in images_in(request)] for request in model.requests] == [[(5, 7)], [], [(5, 7)]]
