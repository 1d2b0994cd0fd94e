"""Real virtual environments and wheels, made without a package index."""

import sysconfig
import venv
import zipfile
from pathlib import Path

OUR_PACKAGES = sysconfig.get_path("purelib")


def make_venv(folder, *, with_ipykernel=True):
    """A venv with a module of its own, `only_here`. It borrows ipykernel and the rest from ours. Returns its Python."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "only_here.py").write_text("ANSWER = 42\n")
    if with_ipykernel:
        (packages / "ours.pth").write_text(f"{OUR_PACKAGES}\n")
    return folder / "bin/python"


def offer_wheel(monkeypatch, folder, name, files):
    """Make a wheel the only thing that pip or uv can install."""
    folder.mkdir(exist_ok=True)
    stem = f"{name.replace('-', '_')}-1.0"
    with zipfile.ZipFile(Path(folder, f"{stem}-py3-none-any.whl"), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    for variable in ("PIP_NO_INDEX", "UV_OFFLINE"):
        monkeypatch.setenv(variable, "1")
    for variable in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(variable, str(folder))
