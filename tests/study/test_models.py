import sys
from pathlib import Path

import pytest

from tests.study.tiny import TINY
from tests.support.cli import yoloinject
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.study.folder import Study
from yoloinject.study.models import line_up
from yoloinject.study.sweep import Sweep

PYTHON = Path(sys.executable)


def lined_up(package, *words, base=None, study=None, **options):
    study = study or Study(package.parent / "no study")
    return line_up(Checkout(package), list(map(str, words)), Sweep(base, **options), PYTHON, study)


def changed_rows(stocked, **options):
    base, *variants = lined_up(stocked, base="yolo11n", **options).models.values()
    assert base.name == "yolo11n"
    stock = {row[2] for row in base.config["backbone"]}
    return [{at: row[2] for at, row in enumerate(each.config["backbone"]) if row[2] not in stock} for each in variants]


def test_a_sweep_pairs_each_module_with_each_placement(stocked):
    found = changed_rows(stocked, modules=["cot,sa"], replace=["P5", "P4,P5", "P3-P5"], insert=["before:SPPF"])
    assert found == [
        rows
        for block, layer in (("C3k2_CoT", "CoTBN"), ("C3k2_SA", "ShuffleAttention"))
        for rows in ({8: block}, {6: block, 8: block}, {4: block, 6: block, 8: block}, {9: layer})
    ]


def test_a_and_b_and_both(stocked):
    found = changed_rows(stocked, modules=["cot,sa,cot+sa"], insert=["before:SPPF"])
    assert found == [{9: "CoTBN"}, {9: "ShuffleAttention"}, {9: "CoTBN", 10: "ShuffleAttention"}]


def test_each_part_of_a_sweep_has_a_column_and_a_named_yaml_has_no_marks(stocked):
    layout = lined_up(stocked, "yolov8n", base="yolo11n", modules=["se,se+eca"], losses=["wiou"]).layout
    assert layout.steps == ["se", "wiou", "eca"]
    assert [row.steps for row in layout.rows] == [(), ("se", "wiou"), ("se", "eca", "wiou"), None]


def test_whole_parts_are_swept_like_modules(stocked):
    found = lined_up(stocked, base="yolo11n", levels=["P2-P5,P3-P4", "P2,P3,P4"], necks=["bifpn,ccfm"])
    models = list(found.models.values())[1:]
    assert [len(model.config["head"][-1][0]) for model in models] == [4, 4, 2, 2, 3, 3]
    assert ["BiFPN_Add" in model.document.text for model in models] == [True, False] * 3
    assert found.layout.rows[-1].steps == ("P2,P3,P4", "ccfm")


def test_an_rtdetr_head_is_said_to_train_differently(stocked):
    notes = lined_up(stocked, base="yolo11n", heads=["lscd,rtdetr"]).notes
    assert (
        notes[-2].startswith("yolo11n-rtdetr: RT-DETR has a trainer and a loss of its own")
        and "Compare their mAP" in notes[-1]
    )


def test_a_sweep_keeps_what_yaml_would_have_said(stocked, tmp_path):
    words = ["--base", "yolo11n", "--module", "spd", "--replace", "1-3", "--target", stocked]
    said = yoloinject("yaml", *words, "-o", tmp_path / "yolo11n-mine.yaml").stderr
    found = lined_up(stocked, base="yolo11n", modules=["spd"], replace=["1-3"])
    models, notes = found.models, found.notes
    assert any("Skipped" in note for note in notes)
    assert all(note.removeprefix(f"{list(models)[1]}: ") in said for note in notes)


def test_two_models_may_not_share_a_folder(stocked, tmp_path):
    paths = [tmp_path / "a" / "mine.yaml", tmp_path / "b" / "Mine.yaml"]
    for path, text in zip(paths, (TINY, TINY.replace("C2f", "C3")), strict=True):
        path.parent.mkdir()
        path.write_text(text, encoding="utf-8")
    with pytest.raises(Refusal, match="two different models are called Mine"):
        lined_up(stocked, *paths)


def test_a_scale_key_that_would_be_ignored_is_refused(stocked, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"scale: s\n{TINY}", encoding="utf-8")
    with pytest.raises(Refusal, match="builds scale n"):
        lined_up(stocked, "yolo11n", tmp_path / "mine.yaml")


def test_a_sweep_of_losses_gives_each_its_own_settings(stocked):
    models = lined_up(
        stocked, base="yolo11n", settings={"wiou.version": "1"}, losses=["ciou,wiou", "wiou+slide"]
    ).models
    first = {"name": "wiou", "version": 1}
    assert {name: model.config.get("injected_loss") for name, model in models.items()} == {
        "yolo11n": None,
        "yolo11n-ciou": {"box": "ciou"},
        "yolo11n-wiou-version1": {"box": first},
        "yolo11n-wiou-version1-slide": {"box": first, "cls": "slide"},
    }


def swept(stocked, losses, **settings):
    return lined_up(stocked, base="yolo11n", settings=settings, losses=[losses])


def test_a_study_says_each_model_s_loss_and_which_are_the_same(stocked):
    found = swept(stocked, "wiou,WIoUv3")
    notes = found.notes
    assert [row.model for row in found.layout.rows] == ["yolo11n", "yolo11n-wiou", "yolo11n-wiou"]
    assert "yolo11n-wiou-version3 is the same model as yolo11n-wiou, so the two share their runs." in notes
    assert 'yolo11n-wiou: injected_loss: {box: "wiou"}' in notes and "Compare their mAP" in notes[-1]


@pytest.mark.parametrize(
    ("losses", "settings", "said"),
    [
        ("mpdiou,Inner-MPDIoU", {"inner": "0.8"}, "are the same model"),
        ("wiou,nwd", {"version": "1"}, "name before it"),
    ],
)
def test_a_setting_that_would_spoil_a_sweep_is_refused(stocked, losses, settings, said):
    with pytest.raises(Refusal, match=said):
        swept(stocked, losses, **settings)
