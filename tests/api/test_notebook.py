"""The recipe in docs/python.md, cell by cell in a real IPython kernel, from an installed ultralytics and no clone."""

import re
import shutil
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from tests.support.drawings import draw_dataset

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
BRIEFLY = "epochs=1, imgsz=64, batch=4, workers=0, plots=False, project=str(__import__('pathlib').Path.cwd())"


@pytest.fixture
def execute(tmp_path):
    shutil.copytree(draw_dataset(tmp_path / "drawings").parent, tmp_path, dirs_exist_ok=True)
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def run(cell):
        """Return what a cell printed, and the HTML that it showed."""
        messages = []
        reply = client.execute_interactive(cell, timeout=600, output_hook=lambda each: messages.append(each["content"]))
        assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
        printed = "".join(each.get("text", "") for each in messages)
        return printed, "".join(each.get("data", {}).get("text/html", "") for each in messages)

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.wide
def test_the_recipe_trains_the_variant(execute, tmp_path):
    start, write, train, refuse, follow = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    printed, shown = execute(start)
    assert printed == "" and "<table>" in shown and "7 new classes build and run" in shown
    printed, shown = execute(write)
    assert printed == "" and "C3k2_CoT" in shown
    assert execute("import sys; print({'torch', 'click'} & set(sys.modules))")[0] == "set()\n"

    execute(train.replace("epochs=100", BRIEFLY))
    assert execute("print(type(model.model.model[6]).__name__, model.trainer.epoch)")[0] == "C3k2_CoT 0\n"
    where = execute(
        "!cd / && {sys.executable} -c \"import importlib.util as u; print(u.find_spec('ultralytics').origin)\""
    )
    assert where[0].strip() == str(tmp_path / "ultralytics/ultralytics/__init__.py")

    assert execute(refuse)[0].startswith("there is no module 'cbma' in the catalogue\nDid you mean cbam")
    execute(follow)
    execute("Project.init('ultralytics', exist_ok=True).use()")  # the first cell again needs no restart
    assert execute("_ = project.sync()")[0] == "verify cot\n"
