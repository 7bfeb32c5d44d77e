"""`apply`, with the frozen sample of the recipe's format and the examples that we ship."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from yoloinject import Project, Refusal
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.recipes.building import load_applied

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "recipes" / "format_1"
NARROW = """
class Narrow(nn.Module):
    def __init__(self, c):
        super().__init__()

    def forward(self, x):
        if x.shape[1:] == (256, 20, 20):
            raise ValueError("too many channels")
        return x
"""


@pytest.fixture
def paper(checkout):
    return shutil.copytree(SAMPLES, Path("我的 论文")) / "paper.toml"


def recipe(*steps, name="paper.toml"):
    Path(name).write_text('base = "yolo11n"\n' + "".join(f"[[step]]\n{step}\n" for step in steps), encoding="utf-8")
    return name


def test_the_frozen_sample_gives_its_model_once_and_changes_nothing_the_second_time(checkout, paper):
    before = snapshot(Path.cwd())
    planned = Project().apply(paper, dry_run=True)
    assert snapshot(Path.cwd()) == before
    assert "+class Gate(" in planned.diff and "Detect_LSCD, [nc]" in planned.diff

    done = Project().apply(paper)
    assert done.injection.verified and done.injection.changes == planned.injection.changes
    assert done.path == Path("yolo11n-paper.yaml") and done.path.read_bytes() == planned.variant.data
    model = load_model(Checkout(checkout), str(done.path))
    modules = [row.module for row in model.document.rows]
    assert [index for index, name in enumerate(modules) if name == "C3k2_Faster"] == [6, 8]
    assert modules[-4:] == ["Gate", "Gate", "Gate", "Detect_LSCD"]
    assert model.config["nc"] == 3
    assert model.config["injected_loss"] == {"box": {"name": "wiou", "inner": 0.7}, "cls": "slide"}

    after = snapshot(Path.cwd())
    assert "identical" in yoloinject("apply", paper, "--no-verify").output
    assert snapshot(Path.cwd()) == after


def test_the_second_frozen_sample_trims_a_timm_backbone(checkout):
    text = Project().apply(SAMPLES / "trimmed.toml", dry_run=True).variant.data.decode()
    assert "Timm, [[64, 128, 256]" in text  # resnet18 at strides 4, 8 and 16


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_gives_the_same(paper, encoding):
    clean = Project().apply(paper, dry_run=True)
    text = paper.read_text(encoding="utf-8").replace("blocks/gate", ".\\blocks\\gate").rstrip()
    paper.write_bytes(f"# 论文\n{text}".replace("\n", "\r\n").encode(encoding))
    assert Project().apply(paper, dry_run=True).diff == clean.diff


def test_another_encoding_is_named(paper):
    paper.write_bytes("# 论文\n".encode("gbk") + paper.read_bytes())
    assert "UTF-8" in refusal("apply", paper)


def test_a_variant_s_header_rebuilds_it_in_a_fresh_checkout(checkout, tmp_path, monkeypatch):
    yoloinject("add", "cot", "sa", "--prefix", "My", "--no-verify")
    yoloinject("yaml", "--base", "yolo11s", "--module", "cot", "--replace", "P4", "-o", "first.yaml")
    yoloinject("yaml", "--base", "first.yaml", "--module", "sa", "--levels", "P3-P4", "-o", "second.yaml")
    expected = load_model(Checkout(checkout), "second.yaml").config
    fresh = copy_checkout(tmp_path / "fresh")
    shutil.copy("second.yaml", "fresh")
    monkeypatch.chdir("fresh")
    yoloinject("apply", "second.yaml", "-o", "again.yaml", "--no-verify")
    assert load_model(Checkout(fresh), "again.yaml").config == expected


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ('module = "dysampel"', ["step B, `module`", "dysample"]),
        ('module = "lost.py"', ["step B, `module`", "no file lost.py"]),
        ('module = "cot"\nreplace = "neck:P2"', ["step B", "no row at neck:P2"]),
        ('module = "cot"\nset = { reductoin = 8 }', ["step B", "Did you mean reduction"]),
        ('module = "cot"\nset = { reduction = "__import__(\'os\').getpid()" }', ["step B", "whole number"]),
        ('levels = "P9"', ["step B", "P2-P5"]),
    ],
)
def test_a_late_mistake_names_its_step_and_nothing_is_written(checkout, step, words):
    name = recipe('name = "A"\nmodule = "se"', f'name = "B"\n{step}')
    before = snapshot(Path.cwd())
    printed = refusal("apply", name)
    assert [word for word in ["paper.toml", *words] if word not in printed] == []
    assert snapshot(Path.cwd()) == before


@pytest.mark.parametrize(
    ("first", "second", "undone"),
    [
        ('loss = "wiou"', 'loss = "nwd"', "box loss"),
        ('loss = "wiou"\nset = { inner = 0.7 }', 'loss = "wiou"\nset = { focus = 0.5 }', "`inner`"),
        ('neck = "ccfm"', 'neck = "slim"', "neck"),
        ('levels = "P2-P5"', 'levels = "P3-P4"', "levels"),
    ],
)
def test_a_step_may_not_undo_another(checkout, first, second, undone):
    name = recipe(f'name = "A"\n{first}', f'name = "B"\n{second}')
    assert f"step B undoes the {undone} of step A" in refusal("apply", name)


def test_modules_that_options_name_are_injected_and_found_from_the_recipe_s_folder(paper):
    steps = ['module = "pconv"\nset = { then = "blocks/gate.py" }', 'neck = "ccfm"\nset = { block = "C3k2_Star" }']
    done = Project().apply(recipe(*steps, name=paper), dry_run=True)
    assert {"pconv", "gate", "star"} <= set(done.injection.keys)


def test_a_header_s_recipe_finds_a_base_in_another_folder_and_is_not_used_after_an_edit(checkout):
    Path("m").mkdir()
    shutil.copy(checkout / "cfg/models/11/yolo11.yaml", "m/own.yaml")
    Path("m/r.toml").write_text('base = "own.yaml"\n[[step]]\nlevels = "P3-P4"')
    path = Project().apply("m/r.toml", output="m/r.yaml", verify=False).path
    assert Project().apply(path, output=path, verify=False).variant.verb == "identical"
    path.write_bytes(path.read_bytes().replace(b"SPPF, [1024, 5]", b"SPPF, [1024, 9]"))
    assert "has been edited" in refusal("apply", path, "-o", "new.yaml")


@pytest.mark.parametrize("base", ["m/yolo11s-own.yaml", "m/yolo11-own"])
def test_a_header_s_base_may_be_typed_with_a_scale_letter_or_without_a_suffix(checkout, base):
    Path("m").mkdir()
    shutil.copy(checkout / "cfg/models/11/yolo11.yaml", "m/yolo11-own.yaml")
    written = Project().yaml(base=base, module="C2f", replace="P5")
    assert Project().apply(written.path, dry_run=True).variant.changes[0].module == "C2f"


def test_nothing_is_injected_if_the_yaml_is_in_the_way_or_does_not_run(checkout):
    Path("narrow.py").write_text(NARROW)
    Path("taken.yaml").write_text("mine")
    name = recipe('module = "narrow.py"\ninsert = "before:SPPF"')
    before = snapshot(Path.cwd())
    assert "--force" in refusal("apply", name, "-o", "taken.yaml", "--no-verify")
    assert "too many channels" in refusal("apply", name)
    assert snapshot(Path.cwd()) == before


def test_a_study_may_not_train_an_older_copy_of_the_user_s_file(checkout, paper):
    def load():
        return load_applied(Checkout(checkout), Path(sys.executable), paper)

    with pytest.raises(Refusal, match="yoloinject apply"):
        load()
    Project().apply(paper, verify=False)
    assert load().steps[2].modules == ("gate",)
    file = paper.parent / "blocks" / "gate.py"
    file.write_text(file.read_text().replace("sigmoid", "tanh"))
    with pytest.raises(Refusal, match=r"gate\.py has changed"):
        load()


# From the specifications' counts: YOLO11n has 2,624,080, and with the levels P2-P4 1,987,328.
COT, CRA, SA = 2_653_008 - 2_624_080, 2_609_488 - 2_624_080, 96
SPD = sum(3 * 9 * c1 * c2 for c1, c2 in [(16, 32), (64, 64), (128, 128), (128, 256)])  # four times the inputs
EXAMPLES = {
    "attention": (lambda count: count == 2_624_080 + COT + CRA + SA, {"C3k2_CoT", "ShuffleAttention"}),
    "small-objects": (lambda count: count == 1_987_328 + SPD, {"SPDConv"}),
    "lightweight": (lambda count: count < 1_881_328, {"C3k2_Faster", "HSFuse", "Detect_LSCD"}),  # hsfpn alone
}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.stem)
def test_each_example_builds(checkout, path):
    is_right, modules = EXAMPLES[path.stem]
    done = Project().apply(path, verify=False)
    graph = Graph(Checkout(checkout), load_model(Checkout(checkout), str(done.path)), Path(sys.executable))
    assert is_right(sum(row["parameters"] for row in graph.measured))
    assert modules <= {row.module for row in done.variant.changes}


def test_a_base_beside_the_recipe_is_found_without_its_scale_letter(checkout):
    Path("paper").mkdir()
    stock = next(checkout.rglob("yolo11.yaml")).read_text(encoding="utf-8")
    Path("paper/yolo11_mine.yaml").write_text(stock.replace("nc: 80", "nc: 7"), encoding="utf-8")
    Path("paper/p2.toml").write_text('base = "yolo11s_mine.yaml"\n[[step]]\nlevels = "P2-P5"\n')
    yoloinject("apply", "paper/p2.toml", "--no-verify")
    assert "nc: 7" in Path("yolo11s_mine-p2.yaml").read_text(encoding="utf-8")
