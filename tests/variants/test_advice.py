"""What `yaml` does and says where a module meets a block, a backbone, a neck or a head that it did not expect."""

import pytest

from tests.support.variants import PYTHON, changed, variant
from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import make_variant
from yoloinject.variants.naming import default_name
from yoloinject.variants.request import Request


def make(checkout, base, **changes):
    return make_variant(checkout, Request(base, **changes), PYTHON)


@pytest.mark.parametrize(
    ("base", "name", "rows"),
    [
        ("yolo11n", "C3k2_EMA", [8]),
        ("yolo11n", "C2PSA_EMA", [10]),
        ("yolov8n", "C2f_EMA", [8]),
        ("yolov10n", "C2fCIB_EMA", [22]),
        ("yolo11n", "C3k2_Faster", [6, 8]),
    ],
)
def test_a_block_s_name_goes_where_that_block_is(everything, base, name, rows):
    modules = {index: row[2] for index, row in changed(variant(everything, base, name)).items()}
    assert modules == dict.fromkeys(rows, name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modules": ("C2f-Faster",)}, "is not C2f.*has C3k2 there. Use --module C3k2_Faster, or --module pconv"),
        ({"modules": ("C3k2_EMA",), "insert": ("after:P5",)}, "cannot have C3k2_EMA next to it"),
        (
            {"modules": ("pconv", "dwr"), "replace": ("P4,P5",), "settings": {"then": "ema"}},
            "Give dwr positions of its",
        ),
        ({"modules": ("pconv",), "replace": ("neck",), "neck": "slim"}, "one of the neck's own blocks"),
        ({"modules": ("pconv",), "backbone": "resnet18"}, "no module can go inside it.*This works: --replace neck"),
        ({"levels": "P3", "head": "dyhead"}, "only one level"),
        ({"modules": ("seam",), "head": "seam"}, "row 23 is SEAM already"),
        ({"modules": ("seam",), "head": "seam", "insert": ("after:SEAM",)}, "row 23 is SEAM already"),
    ],
)
def test_a_refusal_names_the_real_obstacle(everything, changes, message):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        make(everything, "yolo11n", **changes)


def test_a_head_s_module_may_go_elsewhere_too(everything):
    made = make(everything, "yolo11n", modules=("seam",), head="seam", insert=("before:SPPF",))
    assert [row.module for row in made.model.document.rows].count("SEAM") == 4


def test_the_warning_names_the_module_that_costs(everything):
    warnings = variant(everything, "yolo11n", "pconv", replace="all", then="mhsa").warnings
    assert warnings and all("cost of mhsa" in warning for warning in warnings)


@pytest.mark.parametrize("part", [{"neck": "ccfm"}, {"head": "dyhead"}])
def test_new_parts_go_by_the_base_s_own_channels_at_p3(everything, part):
    rows = make(everything, "yolo12n", levels="P2-P5", **part).model.document.rows
    pointwise = [row for row in rows if row.section == "head" and row.module == "Conv" and row.arguments[1] == 1]
    assert {row.arguments[0] for row in pointwise} == {256}


def test_levels_with_a_gap_are_not_named_as_a_range(everything):
    assert make(everything, "yolo11n", levels="P3,P5").name == "yolo11n-p3p5.yaml"


@pytest.mark.parametrize("title", ["real-world", "world", "fastsam-world"])
def test_a_title_does_not_name_another_kind_of_model(everything, tmp_path, title):
    loader = Loader(everything)
    name = default_name(loader, load_model(everything, "yolo11n"), [title])
    assert not loader.family_words(tmp_path / name) and "--" not in name
