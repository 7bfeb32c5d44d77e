from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.variants import PYTHON, build_beside_bases, changed
from yoloinject import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import make_variant
from yoloinject.variants.policy import Place, select
from yoloinject.variants.request import Request

# The parameters of YOLO11n, YOLOv8n and YOLO26n with each neck, and of YOLO11n with P2 too.
COUNTS = {
    "bifpn": (1_848_217, 2_057_817, 1_755_713, 2_027_102),
    "slim": (2_380_976, 2_716_816, 2_225_720, 2_487_664),
    "ccfm": (1_868_816, 2_078_416, 1_776_312, 2_060_112),
    "hsfpn": (1_881_328, 2_075_536, 1_786_616, 2_044_368),
    "asf": (2_683_547, 3_202_331, 2_631_747, None),
    "gfpn": (3_413_200, 4_023_632, 3_445_624, None),
    "afpn": (2_340_933, 2_679_845, 2_185_677, 2_623_909),
}
WITH_OPTIONS = [
    ("bifpn", {"passes": "3"}, 2_159_083),
    ("ccfm", {"block": "RepC3"}, 2_002_416),
    ("gfpn", {"block": "cspstage"}, 3_683_504),
]
# Bases with something of their own: repeated Convs, a head that reads no P5, AIFI, channels inside the block.
OTHER_BASES = [
    ("yolov6n", "bifpn", {}),
    ("yolov6n", "slim", {}),
    ("yolov3-tiny", "hsfpn", {}),
    ("yolo26n-sem", "gfpn", {}),
    ("yolov9t", "asf", {}),
    ("yolo12n-seg", "hsfpn", {}),
    ("yolo11n", "afpn", {"levels": "P3-P6"}),
    ("yolo11n", "bifpn", {"levels": "P2-P4"}),
    ("yolo11n", "ccfm", {"levels": "P3-P4", "trim_backbone": True}),
]


def with_neck(checkout, base, neck, **changes):
    return make_variant(checkout, Request(str(base), neck=neck, **changes), PYTHON)


def modules(made):
    return [row.module for row in made.rows]


def by_hand(checkout, folder, *edits, base="yolo11n"):
    """Save a stock yaml with some of its text replaced."""
    text = load_model(checkout, base).document.text
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (folder / "mine.yaml").write_text(text, encoding="utf-8")
    return folder / "mine.yaml"


def before_head(*rows):
    """Return the edit that puts rows before YOLO11's head, the last of which becomes its P5 input."""
    lines = "".join(f"{row}\n  - " for row in rows)
    return "[[16, 19, 22], 1, Detect", f"{lines}[[16, 19, {22 + len(rows)}], 1, Detect"


@pytest.fixture(scope="module")
def built(everything):
    """Each variant with its layers and those of its base, by (base, neck, what else was asked)."""
    cases = [(base, neck, {}) for neck in COUNTS for base in ("yolo11n", "yolov8n", "yolo26n")]
    cases += [("yolo11n", neck, {"levels": "P2-P5"}) for neck, counts in COUNTS.items() if counts[3]]
    cases += [("yolo11n", neck, {"settings": settings}) for neck, settings, _ in WITH_OPTIONS]
    cases += [("yolov8n", "gfpn", {"settings": {"block": "CSPStage"}}), *OTHER_BASES]
    variants = [with_neck(everything, base, neck, **changes) for base, neck, changes in cases]
    results = zip(cases, variants, build_beside_bases(everything.package, variants), strict=True)
    found = {repr(case): (made, *layers) for case, made, layers in results}
    return lambda base, neck, **changes: found[repr((base, neck, changes))]


def parameters(layers):
    return sum(layer["parameters"] for layer in layers)


@pytest.mark.parametrize("neck", COUNTS)
def test_the_counts_of_whole_models(built, neck):
    *counts, with_p2 = COUNTS[neck]
    assert [parameters(built(base, neck)[1]) for base in ("yolo11n", "yolov8n", "yolo26n")] == counts
    if with_p2:
        assert parameters(built("yolo11n", neck, levels="P2-P5")[1]) == with_p2


@pytest.mark.parametrize(("neck", "settings", "count"), WITH_OPTIONS)
def test_the_counts_with_options(built, neck, settings, count):
    assert parameters(built("yolo11n", neck, settings=settings)[1]) == count


def test_two_necks_are_as_large_as_their_authors_classes(built):
    assert parameters(built("yolov8n", "afpn")[1][10:-1]) == 509_525
    assert parameters(built("yolov8n", "gfpn", settings={"block": "CSPStage"})[1][10:-1]) == 1_812_160


@pytest.mark.parametrize(
    ("base", "neck", "changes"), [*(("yolo11n", neck, {}) for neck in COUNTS), *OTHER_BASES], ids=str
)
def test_every_row_is_read_and_its_stride_is_known_without_building(everything, built, base, neck, changes):
    made, layers, stock = built(base, neck, **changes)
    graph = Graph(everything, made.model, PYTHON)
    backbone = sum(row.section == "backbone" for row in graph.rows)
    assert graph.known_strides[backbone:-1] == [layer["stride"] for layer in layers[backbone:-1]]
    assert {source for row in graph.rows for source in row.inputs} == {-1, *range(len(layers) - 1)}
    if not changes:
        assert layers[:backbone] == stock[:backbone]
        old_inputs = made.base.document.rows[-1].inputs
        assert [layers[each]["stride"] for each in graph.rows[-1].inputs] == [stock[i]["stride"] for i in old_inputs]


def links(made, first=11):
    """Return each row of the neck and the head as `inputs>module`."""
    rows = made.model.document.rows[first:]
    return " ".join(f"{','.join(map(str, row.inputs))}>{row.module.removeprefix('nn.')}" for row in rows)


# No count shows which of two equal maps a row reads. YOLO11's B2, B3, B4 and B5 are rows 2, 4, 6 and 10.
LINKS = {
    "bifpn": "4>Conv 6>Conv 10>Conv 13>Upsample 12,14>BiFPN_Add 15>C3k2 16>Upsample 11,17>BiFPN_Add 18>C3k2 "
    "19>Conv 12,16,20>BiFPN_Add 21>C3k2 22>Conv 13,23>BiFPN_Add 24>C3k2 19,22,25>Detect",
    "ccfm": "10>Conv 11>Upsample 6>Conv 12,13>Concat 14>C3k2 15>Conv 16>Upsample 4>Conv 17,18>Concat 19>C3k2 "
    "20>Conv 21,16>Concat 22>C3k2 23>Conv 24,11>Concat 25>C3k2 20,23,26>Detect",
    "hsfpn": "10>HSSelect 11>C3k2 11>ConvTranspose2d 6>HSSelect 13,14>HSFuse 15>C3k2 13>ConvTranspose2d 4>HSSelect "
    "17,18>HSFuse 19>C3k2 20,16,12>Detect",
    "asf": "10>Conv 4>Conv 12,6,11>ZoomCat 13>C3k2 14>Conv 2>Conv 16,4,15>ZoomCat 17>C3k2 18>Conv 19,15>Concat "
    "20>C3k2 21>Conv 22,11>Concat 23>C3k2 4>Conv 6>Conv 8>Conv 25,26,27>ScalSeq 18,28>CPAM 29,21,24>Detect",
    "gfpn": "6>Conv 10,11>Concat 12>C3k2 4>Conv 13>Upsample 6,14,15>Concat 16>C3k2 17>Upsample 4,18>Concat 19>C3k2 "
    "20>Conv 17,21>Concat 22>C3k2 17>Conv 23>Conv 13,24,25>Concat 26>C3k2 20,23,27>Detect",
    "afpn": "4>Conv 11>Conv 6>Conv 13>Conv 10>Conv 15>Conv "
    "14>Conv 17>Upsample 12,18>AFPNFuse 19>AFPNBlock 12>Conv 21,14>AFPNFuse 22>AFPNBlock "
    "23>Conv 24>Upsample 16>Conv 26>Upsample 20,25,27>AFPNFuse 28>AFPNBlock "
    "20>Conv 16>Conv 31>Upsample 30,23,32>AFPNFuse 33>AFPNBlock 20>Conv 23>Conv 35,36,16>AFPNFuse 37>AFPNBlock "
    "29>Conv 34>Conv 38>Conv 39,40,41>Detect",
}


@pytest.mark.parametrize("neck", LINKS)
def test_each_row_reads_what_the_paper_says(everything, neck):
    assert links(with_neck(everything, "yolo11n", neck)) == LINKS[neck]


def test_the_yaml_reads_like_a_stock_one(everything):
    text = with_neck(everything, "yolo11n", "HS-FPN").model.document.text
    assert text.partition("\nhead:\n")[2].splitlines() == [
        "  - [-1, 1, HSSelect, [256]] # 11",
        "  - [-1, 2, C3k2, [256, True]] # 12 (P5/32)",
        "",
        "  - [11, 1, nn.ConvTranspose2d, [256, 3, 2, 1, 1]] # 13",
        "  - [6, 1, HSSelect, [256]] # 14",
        "  - [[13, 14], 1, HSFuse, []] # 15",
        "  - [-1, 2, C3k2, [256, False]] # 16 (P4/16)",
        "",
        "  - [13, 1, nn.ConvTranspose2d, [256, 3, 2, 1, 1]] # 17",
        "  - [4, 1, HSSelect, [256]] # 18",
        "  - [[17, 18], 1, HSFuse, []] # 19",
        "  - [-1, 2, C3k2, [256, False]] # 20 (P3/8)",
        "",
        "  - [[20, 16, 12], 1, Detect, [nc]] # Detect(P3, P4, P5)",
    ]


def test_a_dropped_level_leaves_one_empty_line(everything):
    text = with_neck(everything, "yolo11n", "bifpn", levels="P3-P4").model.document.text
    assert "# 22 (P4/16)\n\n  - [[19, 22], 1, Detect" in text


def test_the_slim_neck_changes_only_its_convolutions_and_blocks(everything):
    assert changed(with_neck(everything, "yolov10n", "slimneck")) == {
        13: [-1, 3, "VoVGSCSP", [512]],
        16: [-1, 3, "VoVGSCSP", [256]],
        17: [-1, 1, "GSConv", [256, 3, 2]],
        19: [-1, 3, "VoVGSCSP", [512]],
        20: [-1, 1, "GSConv", [512, 3, 2]],
        22: [-1, 3, "VoVGSCSP", [1024]],
    }


def test_the_channels_inside_a_block_follow_its_own(everything):
    rows = with_neck(everything, "yolov8s-worldv2", "ccfm").rows
    assert [row.arguments for row in rows if row.module == "C2fAttn"] == [[256, 128, 4]] * 4


def test_aifi_stays_before_the_new_neck(everything):
    assert links(with_neck(everything, "rtdetr-l", "hsfpn"), first=10).startswith("9>Conv 10>AIFI 11>HSSelect ")


@pytest.mark.parametrize("neck", COUNTS)
def test_places_keep_their_meaning(everything, neck):
    levels = "P3-P5" if neck in ("asf", "gfpn") else "P2-P5"
    made = with_neck(everything, "yolo11n", neck, levels=levels if levels != "P3-P5" else None)
    graph = Graph(everything, made.model, PYTHON)
    finest = select(graph, Place("after", ("neck", levels[:2])))[-1]
    assert (finest.section, graph.stride(finest.index)) == ("head", 2 ** int(levels[1]))
    assert {row.module for row in select(graph, Place("replace", ("neck",)))} == {
        {"slim": "VoVGSCSP", "afpn": "Conv"}.get(neck, "C3k2")
    }
    assert select(graph, Place("before", ("Detect",))) == graph.rows[-1:]


def test_modules_and_a_loss_go_into_the_new_neck(everything):
    made = with_neck(
        everything, "yolo11n", "bifpn", modules=("cot", "dysample"), replace=("neck:P3", "up"), losses=("wiou",)
    )
    assert {row.index: row.module for row in made.rows if row.module in ("C3k2_CoT", "DySample")} == {
        14: "DySample",
        17: "DySample",
        19: "C3k2_CoT",
    }
    assert made.model.config["injected_loss"] == {"box": "wiou"}


def test_a_base_keeps_its_loss_its_blocks_and_its_rows_before_the_head(everything, tmp_path):
    base = by_hand(
        everything,
        tmp_path,
        before_head("[-1, 1, SE, []]", "[-1, 1, ECA, []]"),
        ("C3k2, [256, False]]", "C3k2_CoT, [256, False]]"),
        ('head:\n  - [-1, 1, nn.Upsample, [None, 2, "nearest"]]', "head:\n  - [-1, 1, DySample, []]"),
        ("\nbackbone:", "\ninjected_loss: {box: wiou}\nbackbone:"),
    )
    made = with_neck(everything, base, "hsfpn")
    assert links(made, first=20) == "19>C3k2_CoT 12>SE 21>ECA 20,16,22>Detect"
    assert made.model.config["injected_loss"] == {"box": "wiou"}
    assert made.model.document.rows[0].guarded
    assert "stay, between the new neck and the head: 23 (SE), 24 (ECA)." in made.notes[0]
    assert "were removed with its neck: 11 (DySample)." in made.warnings[0]

    slim = with_neck(everything, base, "slim")
    assert [modules(slim)[row] for row in (11, 16, 23, 24)] == ["DySample", "VoVGSCSP", "SE", "ECA"]
    assert "were removed with its neck: 16 (C3k2_CoT)." in slim.warnings[0]


def test_rows_that_fuse_the_heads_inputs_read_the_new_neck(everything, tmp_path):
    rows = "".join(f"[[16, 19, 22], 1, ASFF, [{level}]]\n  - " for level in (2, 1, 0))
    base = by_hand(everything, tmp_path, ("[[16, 19, 22], 1, Detect", f"{rows}[[23, 24, 25], 1, Detect"))
    assert links(with_neck(everything, base, "hsfpn"), first=21) == "20,16,12>ASFF " * 3 + "21,22,23>Detect"


def test_a_layer_inside_the_old_neck_is_named_though_another_of_its_class_stays(everything, tmp_path):
    inside = ("[[-1, 13], 1, Concat, [1]]", "[-1, 1, SE, []]")
    made = with_neck(everything, by_hand(everything, tmp_path, before_head("[-1, 1, SE, []]"), inside), "ccfm")
    assert "were removed with its neck: 18 (SE)." in made.warnings[0]


def test_a_users_own_module_keeps_a_necks_key(tmp_path):
    package = copy_checkout(tmp_path)
    for key in ("ccfm", "afpn"):
        file = tmp_path / f"{key}.py"
        layer = f"class {key.title()}Gate(nn.Identity):\n    def __init__(self, c1):\n        super().__init__()\n"
        file.write_text(f"from torch import nn\n{layer}")
        yoloinject("add", file, "--key", key, "--target", package, "--no-verify")
    assert links(with_neck(Checkout(package), "yolo11n", "ccfm")) == LINKS["ccfm"]
    with pytest.raises(Refusal, match="afpn is taken by a module from your own file"):
        with_neck(Checkout(package), "yolo11n", "afpn")


def test_a_row_that_needs_the_old_channels_is_refused(everything, tmp_path):
    base = by_hand(everything, tmp_path, before_head("[-1, 1, nn.GroupNorm, [4, 256]]"))
    with pytest.raises(Refusal, match="does not build with the ccfm neck"):
        with_neck(everything, base, "ccfm")


def test_a_neck_that_takes_the_last_c3k2_is_refused(everything, tmp_path):
    base = by_hand(everything, tmp_path, ("C2f, [1024]]", "C3k2, [1024]]"), base="yolov8n")
    with pytest.raises(Refusal, match="would change the head too: with no C3k2 left"):
        with_neck(everything, base, "afpn")
    assert "C3k2" in modules(with_neck(everything, base, "bifpn"))


@pytest.mark.parametrize(
    ("base", "neck", "changes", "message"),
    [
        ("yolo11n", "asf", {"levels": "P2-P5"}, "asf joins exactly P3 to P5, and this model's neck joins P2 to P5"),
        ("yolov8n-p6", "gfpn", {}, "gfpn joins exactly P3 to P5"),
        ("yolo11n-cls", "ccfm", {}, "is a classifier"),
        ("yolov8s-world", "ccfm", {}, "ImagePoolingAttn.*worldv2"),
        ("yolo11n", "pan", {}, "there is no neck 'pan' in the catalogue. Choose from afpn, asf, bifpn"),
        ("yolo11n", "asff", {}, "asff is not a neck"),
        ("yolov8n", "ccfm", {"settings": {"block": "C3k2"}}, "would change the head too: with C3k2"),
        ("yolo11n", "ccfm", {"settings": {"block": "C2PSA"}}, "no such block"),
        ("yolo11n", "ccfm", {"settings": {"block": "RpeC3"}}, "Did you mean RepC3"),
        ("yolo11n", "afpn", {"settings": {"block": "C2f"}}, "afpn has no option 'block'"),
        ("yolo11n", "bifpn", {"settings": {"passes": "0"}}, "at least 1"),
    ],
)
def test_refusals(everything, base, neck, changes, message):
    with pytest.raises(Refusal, match=message):
        with_neck(everything, base, neck, **changes)


@pytest.mark.parametrize(
    ("key", "changes"), [("BiFPN_Add", {"replace": ("concat",)}), ("BiFPN_Add", {}), ("asf", {}), ("slim", {})]
)
def test_a_neck_that_is_asked_for_as_a_module_points_to_its_option(everything, key, changes):
    with pytest.raises(Refusal, match=f"--neck {key.partition('_')[0].lower()}"):
        make_variant(everything, Request("yolo11n", modules=(key,), **changes), PYTHON)


def test_only_a_neck_with_new_layers_needs_add_and_they_follow_a_prefix(tmp_path):
    package = copy_checkout(tmp_path)
    bare = Checkout(package)
    assert set(modules(with_neck(bare, "yolov8n", "gfpn"))) == set(modules(with_neck(bare, "yolov8n", "ccfm")))
    for neck, settings in (("slim", {}), ("gfpn", {"block": "CSPStage"})):
        with pytest.raises(Refusal, match=f"Run `yoloinject add {neck}` first"):
            with_neck(bare, "yolo11n", neck, settings=settings)
    yoloinject("add", "slim", "gfpn", "--prefix", "My", "--target", package, "--no-verify")
    assert {"MyGSConv", "MyVoVGSCSP"} < set(modules(with_neck(Checkout(package), "yolo11n", "slim")))
    assert "MyCSPStage" in modules(with_neck(Checkout(package), "yolo11n", "gfpn", settings={"block": "CSPStage"}))


def test_the_template_in_the_docs_works_from_a_folder_of_ones_own(everything, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "parts.md").read_text(encoding="utf-8")
    folder = tmp_path / "my_fpn"
    folder.mkdir()
    (folder / "manifest.toml").write_text('title = "FPN"\nsummary = "A plain pyramid."\n')
    (folder / "neck.yaml.jinja").write_text(page.partition("```jinja\n")[2].partition("```")[0])
    made = with_neck(everything, "yolo11n", str(folder))
    assert made.name == "yolo11n-my_fpn.yaml"
    assert links(made) == "10>Conv 11>Upsample 12,6>Concat 13>C3k2 14>Upsample 15,4>Concat 16>C3k2 17,14,11>Detect"
    with pytest.raises(Refusal, match=r"has no code to add.*--neck"):
        Project(everything.package).add(folder, dry_run=True)

    (tmp_path / "paper.toml").write_text('base = "yolo11n"\n[[step]]\nname = "FPN"\nneck = "my_fpn"\n')
    applied = Project(everything.package).apply(
        tmp_path / "paper.toml", output=tmp_path / "yolo11n-paper.yaml", verify=False
    )
    assert load_model(everything, str(applied.path)).config["head"] == made.model.config["head"]

    (folder / "neck.yaml.jinja").write_text("P5: B5\nP4: B4\nP3: [B2, 1, Conv, [64]]\n")
    with pytest.raises(Refusal, match="the P3 output of the my_fpn neck has stride 4, not 8"):
        with_neck(everything, "yolo11n", str(folder))
    (folder / "neck.yaml.jinja").write_text("P5: B5\nP4: B7\n")
    with pytest.raises(Refusal, match=r"my_fpn.neck\.yaml\.jinja:2: there is no row B7"):
        with_neck(everything, "yolo11n", str(folder))


def test_a_release_without_repconv_cannot_add_gfpn_and_still_gets_the_neck(tmp_path):
    package = copy_checkout(tmp_path, "8.0.58")
    with pytest.raises(Refusal, match=r"gfpn needs RepConv, which ultralytics 8\.0\.58 does not have"):
        Project(package).add("gfpn", dry_run=True)
    assert modules(with_neck(Checkout(package), "yolov8n", "gfpn")).count("Concat") == 5
