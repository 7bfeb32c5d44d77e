import sys
from pathlib import Path

import pytest

from tests.study.made_up import MODEL, enter, run
from tests.support.checkouts import snapshot
from tests.support.cli import refusal
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.study.folder import Study
from yoloinject.study.models import line_up
from yoloinject.study.schedule import missing_runs
from yoloinject.study.sweep import Sweep

P2 = 'name = "P2"\nlevels = "P2-P5"'
GATE = 'name = "注意力"\nmodule = "se"\ninsert = "before:SPPF"'
LOSS = 'name = "WIoU"\nloss = "wiou"'


def write_recipe(path, *steps):
    path.write_text('base = "yolo11n"\n' + "".join(f"[[step]]\n{step}\n" for step in steps), encoding="utf-8")
    return str(path)


@pytest.fixture
def table(stocked, tmp_path):
    checkout = Checkout(stocked)

    def lined_up(kind, *steps):
        recipe = write_recipe(tmp_path / "paper.toml", *steps)
        return line_up(checkout, [recipe], Sweep(), Path(sys.executable), Study(tmp_path / "study"), kind)

    return lined_up


def contents(model):
    """Read from the yaml itself which of the three steps it has."""
    rows = model.config["backbone"] + model.config["head"]
    has = {"P": len(rows[-1][0]) == 4, "G": any(row[2] == "SE" for row in rows), "L": "injected_loss" in model.config}
    return "".join(letter for letter in has if has[letter])


def pretend_to_train(folder, found):
    """Return the names of the models that had no runs."""
    folder.mkdir(exist_ok=True)
    study = Study(folder)
    record = type(MODEL)(config=MODEL.config, sources={}, yaml="")
    enter(study, dict.fromkeys(found.models, record))
    missing = [name for name, _ in missing_runs(study, list(found.models), 1)]
    for name in missing:
        study.write(study.yaml_file(name), found.models[name].document.data)
        study.keep(name, run(0, 0.5), study.new_workspace(name, 0))
    return missing


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (None, {"yolo11n": "", "+ P2": "P", "+ 注意力": "PG", "+ WIoU": "PGL"}),
        ("single", {"yolo11n": "", "only P2": "P", "only 注意力": "G", "only WIoU": "L"}),
        (
            "leave-one-out",
            {"yolo11n": "", "all steps": "PGL", "without P2": "GL", "without 注意力": "PL", "without WIoU": "PG"},
        ),
    ],
)
def test_each_row_has_the_steps_that_it_is_marked_with(table, kind, expected):
    found = table(kind, P2, GATE, LOSS)
    rows, letters = found.layout.rows, {"P2": "P", "注意力": "G", "WIoU": "L"}
    assert found.layout.steps == list(letters)
    assert [(row.label, contents(found.models[row.model])) for row in rows] == list(expected.items())
    assert ["".join(map(letters.get, row.steps)) for row in rows] == list(expected.values())
    assert not [note for note in found.notes if "With all the steps" in note or "not trained" in note]


def test_three_tables_of_three_steps_take_eight_models(table, tmp_path):
    kinds = ("cumulative", "single", "leave-one-out", "cumulative")
    trained = [pretend_to_train(tmp_path / "study", table(kind, P2, GATE, LOSS)) for kind in kinds]
    assert list(map(len, trained)) == [4, 2, 2, 0]


def test_another_order_or_name_keeps_the_runs_and_an_edited_step_gets_its_own(table, tmp_path):
    first = pretend_to_train(tmp_path / "study", table(None, GATE, LOSS))
    assert list(table(None, LOSS, GATE.replace("注意力", "SE")).models)[-1] == first[-1]
    # The same names, for other models: as when a neck's template has changed.
    for name in first[1:]:
        file = tmp_path / "study" / "models" / f"{name}.yaml"
        file.write_bytes(file.read_bytes().replace(b"[1024, 5]", b"[1024, 7]"))
    again = pretend_to_train(tmp_path / "study", table(None, GATE, LOSS))
    assert [name.rpartition("-")[0] for name in again] == first[1:]
    assert pretend_to_train(tmp_path / "study", table(None, GATE, LOSS)) == []


def test_a_step_that_needs_another_keeps_its_row_and_says_which(table):
    found = table("single", LOSS, P2, 'name = "Gate"\nmodule = "se"\ninsert = "after:neck:P2"')
    assert (found.layout.rows[3].label, found.layout.rows[3].model, len(found.models)) == ("only Gate", None, 3)
    assert found.notes[0].startswith("The row 'only Gate' is not trained, since it needs P2: step Gate")


def test_a_number_that_would_mean_another_layer_is_not_trained(table):
    # With SE as layer 9, layer 14 is the neck's first block, which is 13 in the stock model. There, 14 upsamples.
    late, early = (
        f'name = "{name}"\nmodule = "eca"\ninsert = "after:{at}"' for name, at in (("Late", 14), ("Early", 4))
    )
    found = table("single", GATE, late, early)
    assert [row.label for row in found.layout.rows if not row.model] == ["only Late"]
    assert "needs 注意力: the number 14 in step Late would mean another layer" in found.notes[0]


def test_a_step_that_does_less_without_another_is_pointed_out(table):
    notes = table("single", P2, 'name = "Gate"\nmodule = "se"\ninsert = "before:Detect"').notes
    assert (
        "only Gate: here Gate changes 3 layers (neck:P3, neck:P4, neck:P5). "
        "With all the steps, it changes 4 layers (neck:P2, neck:P3, neck:P4, neck:P5)."
    ) in notes


def test_a_step_that_a_later_one_undoes_is_pointed_out_and_costs_no_runs(table):
    found = table("leave-one-out", P2, 'name = "No P5"\nlevels = "P2-P4"')
    assert found.layout.rows[2].model == found.layout.whole.model and len(found.models) == 3
    assert "without P2 is the same model as all steps, so the two share their runs." in found.notes
    assert any("No P5 changes the levels of P2 (P2-P5) to P2-P4" in note for note in found.notes)


def test_a_recipe_that_fails_as_a_whole_is_refused(table):
    with pytest.raises(Refusal, match=r"paper.toml.*step Gate"):
        table("single", LOSS, 'name = "Gate"\nmodule = "se"\ninsert = "after:neck:P2"')


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["paper.toml"], "Run `yoloinject apply paper.toml` first"),
        (["yolo11n", "paper.toml"], "before any other model"),
        (["paper.toml", "--base", "yolo11s"], "names its own base"),
        (["yolo11n", "yolo11s", "--ablation", "single"], "goes with a recipe"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(checkout, words, message):
    write_recipe(checkout.parent / "paper.toml", GATE)
    before = snapshot(checkout.parent)
    assert message in refusal("compare", *words, "--data", "data.yaml")
    assert snapshot(checkout.parent) == before
