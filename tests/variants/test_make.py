"""Whole models, built by ultralytics itself."""

from dataclasses import replace

import pytest

from tests.support.variants import build_beside_bases, differences, variant
from yoloinject.catalogue.entries import all_entries
from yoloinject.model.draft import Draft
from yoloinject.model.writing import write_draft

# Parameters before fusing on ultralytics 8.4.190, measured on the same models patched in by hand.
COUNTS = [
    ("yolov8n", "cot", {"replace": "P5"}, 3_202_768),
    ("yolov8n", "cot", {"replace": "P4,P5"}, 3_225_808),
    ("yolov8n", "cot", {"replace": "P3,P4,P5"}, 3_231_696),
    ("yolov8n", "cot", {"insert": "before:SPPF"}, 3_662_288),
    ("yolo11n", "cot", {"replace": "P4,P5"}, 2_653_008),
    ("yolo11n", "cra", {"replace": "C2PSA"}, 2_609_488),
    ("yolo11n", "cra", {"replace": "C3k2"}, 2_519_248),
    ("yolo11n", "sa", {"insert": "before:SPPF"}, 2_624_176),
    ("yolo11m", "cra", {"replace": "C3k2"}, 19_049_856),
    ("yolov10m", "sa", {"insert": "before:SPPF", "nc": 1}, 16_485_502),
    ("yolov10m", "sa", {"replace": "P2,P3,P4", "nc": 1}, 16_485_538),
]
STOCK_COUNTS = {"yolov8n": 3_157_200, "yolo11n": 2_624_080, "yolo11m": 20_114_688}


def total(layers):
    return sum(layer["parameters"] for layer in layers)


def test_parameter_counts(everything):
    variants = [variant(everything, base, module, **policy) for base, module, policy, _ in COUNTS]
    built = build_beside_bases(everything.package, variants)
    assert [total(layers) for layers, _ in built] == [count for *_, count in COUNTS]
    assert {
        made.base.name: total(stock) for made, (_, stock) in zip(variants, built, strict=True)
    }.items() >= STOCK_COUNTS.items()


@pytest.mark.wide
def test_every_entry_builds_at_scales_n_and_x_with_the_rest_untouched(everything, tmp_path, pytestconfig):
    entries = [entry for entry in all_entries() if entry.manifest.recommend]
    variants = [variant(everything, "yolo11n", entry.key) for entry in entries]
    # Scale x keeps its letter, its depth and its factor of 3, but has a quarter of its channels: those take seconds.
    large = tmp_path / "yolo11x-narrow.yaml"
    stock = (everything.package / "cfg/models/11/yolo11.yaml").read_text(encoding="utf-8")
    large.write_text(stock.replace("x: [1.00, 1.50, 512]", "x: [1.00, 0.375, 512]"), encoding="utf-8")
    # There, several entries share a model, each in a row of its own.
    hosted = [entry.key for entry in entries if entry.manifest.hosting]
    others = [entry for entry in entries if not entry.manifest.hosting]
    if not pytestconfig.getoption("wide"):  # one entry stands for all that the parser treats alike
        others = list({tuple(row.slot for row in entry.manifest.placed): entry for entry in others}.values())
    variants += [variant(everything, str(large), entry.key) for entry in others]
    variants += [stack(everything, str(large), hosted[start : start + 8]) for start in range(0, len(hosted), 8)]
    for made, (layers, stock) in zip(variants, build_beside_bases(everything.package, variants), strict=True):
        assert not differences(made, layers, stock), made.name


def stack(checkout, base, keys):
    singles = [
        variant(checkout, base, key, replace=str(row))
        for key, row in zip(keys, (2, 4, 6, 8, 13, 16, 19, 22), strict=False)
    ]
    draft = Draft(singles[0].base.document)
    for row in (row for each in singles for row in each.rows if row.changed):
        draft.replace(draft.node(row.origin), row.module, row.arguments)
    return replace(singles[0], name="+".join(keys) + ".yaml", rows=draft.numbered(), data=write_draft(draft).data)


def test_options_reach_the_blocks_whatever_the_parser_does_to_a_row(everything):
    def gate(width, reduction):  # SE: two 1x1 convolutions with biases
        return 2 * width * (width // reduction) + width // reduction + width

    cases = [
        # The parser overwrites C3k2's position 3 at scale x, and appends two arguments to A2C2f's.
        (variant(everything, "yolo11x", "se", replace="P3", reduction=4), gate(768, 4)),
        (variant(everything, "yolo12x", "se", replace="P4", reduction=4), gate(768, 4)),
        (variant(everything, "yolo12n", "se", replace="neck:P3", reduction=2, where="unit"), 2 * gate(16, 2)),
        (variant(everything, "yolo11n", "se", replace="C2PSA", where="unit"), gate(128, 16)),
        (
            variant(everything, "yolo11n", "se", insert="before:Detect", reduction=8),
            gate(64, 8) + gate(128, 8) + gate(256, 8),
        ),
        (
            variant(everything, "yolo11n", "cot", replace="P4,P5", then="se"),
            2_653_008 - 2_624_080 + 2 * gate(32, 16) + 2 * gate(64, 16),
        ),
    ]
    variants = [made for made, _ in cases]
    for (made, added), (layers, stock) in zip(cases, build_beside_bases(everything.package, variants), strict=True):
        assert total(layers) - total(stock) == added, made.name
        assert not differences(made, layers, stock), made.name
