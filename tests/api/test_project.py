import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.lookalikes import lookalike
from yoloinject import Project, Refusal
from yoloinject.cli import cli

# Where Python cannot spell an option as the command does, or says it the other way round.
SPELT = {"no_verify": "verify", "no_cost": "cost", "from": "source", "class": "class_name"}
SPELT_IN_HEATMAP = {"class": "classes", "title": "titles"}
NOT_KEYWORDS = {"target", "python", "json", "help", "upgrade"}


@pytest.mark.parametrize("name", cli.list_commands(None))
def test_each_command_is_a_method_with_its_options_as_keywords(name):
    methods = [getattr(Project, name), *([Project.upgrade] if name == "init" else [])]
    keywords = {keyword for method in methods for keyword in inspect.signature(method).parameters}
    flags = [max(each.opts, key=len) for each in cli.get_command(None, name).params if each.opts[0].startswith("-")]
    options = {flag.lstrip("-").replace("-", "_") for flag in flags} - NOT_KEYWORDS
    spelt = SPELT_IN_HEATMAP if name == "heatmap" else SPELT
    assert {spelt.get(option, option) for option in options} <= keywords


def test_the_methods_print_nothing_and_import_neither_torch_nor_click(checkout):
    script = """
import sys
sys.modules.update(torch=None, click=None)
from yoloinject import Project
project = Project()
results = [project.add("cot", "wiou", dry_run=True), project.add("cot", "wiou", verify=False), project.status()]
results += [project.yaml(base="yolo11n", replace="P4,P5", loss="wiou"), Project.list("cot"), Project.show("cot")]
results += [project.layers("yolo11n"), project.sync(verify=False), project.remove(all=True)]
assert "+class CoTBN(" in results[0].diff and "class CoTBN(" not in repr(results[0])
results.append(Project.list("nothing like it"))
assert all(each._repr_html_().startswith("<table>") for each in results)
assert project.run("python", "-c", "print('被调用')").stdout.strip() == "被调用"
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_nothing_is_cached_between_calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(lookalike(tmp_path))
    module, manifest = Project.new("gate").files
    project.add("gate", verify=False)
    module.write_text(module.read_text("utf-8") + "NEWER = 1\n", "utf-8")
    manifest.write_text(manifest.read_text("utf-8").replace('title = "', 'title = "Newer '), "utf-8")
    diff = project.add("gate", dry_run=True).diff
    assert "+NEWER = 1" in diff and '"title": "Newer ' in diff


def test_a_project_keeps_its_checkout_when_the_folder_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(lookalike(tmp_path / "first").parent)
    project = Project()
    monkeypatch.chdir(lookalike(tmp_path / "second").parent)
    before = snapshot(Path.cwd())
    assert project.add("se", verify=False).package == tmp_path / "first/ultralytics"
    assert snapshot(Path.cwd()) == before


def test_the_installed_copy_is_read_but_not_edited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Project().status().version == "8.4.190"
    with pytest.raises(Refusal) as raised:
        Project().add("cot")
    assert raised.value.cause == "there is no ultralytics checkout in or above this folder"
    assert "yoloinject init" in raised.value.cure


def test_a_user_s_text_stays_text_in_a_notebook(tmp_path):
    project = Project(lookalike(tmp_path / "<script>"))
    assert "&lt;script&gt;" in project.add("se", dry_run=True)._repr_html_()


def test_bad_arguments_and_impossible_paths_are_refusals(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Refusal, match=r"is not a name or a path\. Give each one as its own argument"):
        Project(lookalike(tmp_path)).add(["se", "sa"])
    with pytest.raises(Refusal, match="Fix this and try again"):
        Project.init(tmp_path / "file" / "below")


def test_a_heatmap_with_no_source_is_refused(checkout):
    with pytest.raises(Refusal, match="no image is given"):
        Project().heatmap("best.pt", source=None)
