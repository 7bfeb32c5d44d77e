"""What is found without building."""

import sys
from pathlib import Path

import pytest

from tests.check.by_hand import edited_checkout, small
from tests.support.checkouts import copy_checkout, release
from tests.support.cli import yoloinject
from yoloinject import Project
from yoloinject.check.case import Subject
from yoloinject.check.source import source_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.file_names import Loader
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    return Checkout(edited_checkout(tmp_path_factory.mktemp("edited")))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def findings(checkout, text, name="yolo11n-mine.yaml", base=None):
    if text:
        Path(name).write_text(text, encoding="utf-8")
    subject = Subject(load_model(checkout, name), Path(name), base and load_model(checkout, base))
    graph = Graph(checkout, subject.model, Path(sys.executable))
    return list(source_findings(graph, subject.named, subject.base, graph.known_strides, {}))


def stock(checkout, name):
    return load_model(checkout, name).document.text


@pytest.mark.parametrize("version", ["8.0.136", "8.3.0", None])
def test_no_stock_yaml_has_a_finding(version, edited):
    checkout = Checkout(release(version)) if version else edited
    paths = [path for path in Loader(checkout).yamls if "models" in path.relative_to(checkout.package).parts]
    assert len(paths) > 10
    assert [each for path in paths for each in findings(checkout, None, str(path))] == []


def test_a_block_left_out_of_the_repeat_set(edited):
    text = stock(edited, "yolov10m").replace("C2f, [128", "C2f_SA, [128")
    [finding] = findings(edited, text, "yolov10m-sa.yaml")
    line = int(finding.cause.partition("nn/tasks.py:")[2].partition(")")[0])
    assert edited.tasks.lines[line - 1].strip() == "if m in repeat_modules:"
    assert (finding.row, finding.cure) == (2, "Name C2f_SA there, beside C2f")


@pytest.mark.parametrize("name", ["C3k2_CRA", "C3k2_Pasted"])
def test_a_block_left_out_of_the_c3k2_rule(edited, name):
    found = findings(edited, stock(edited, "yolo11n").replace("C3k2", name))
    assert [each.row for each in found] == [2, 4, 6, 8, 13, 16, 19, 22]
    assert "test for C3k2" in found[0].cause
    assert "the head may be built as another kind" in found[0].cause


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("[-1, 2, C2f_Pasted, [64]]", "whole block is repeated"),
        ("[-1, 2, Renamed, [64]]", "whole block is repeated"),
        ("[-1, 1, SPPF_Gated, [64, 5]]", "missing from the test for SPPF"),
        ("[-1, 1, C2f_Unlisted, [64]]", "not given its input and output channels"),
        ("[-1, 1, C2f, [64, False, 0.25]]", "0.25 is passed as `g`"),
        ("[-1, 1, C2f_CoT, [64, 3, True]]", "[-1, 3, C2f_CoT, [64, True]]"),
        ("[-1, 1, C2f, [64, 64, 1, True]]", "in the order c2, shortcut, g, e"),
        ("[-1, 1, C2f, [64, 2, False, 0.25]]", "in the order c2, shortcut, g, e"),
        ("[[-1, 4], 1, Concat, [2]]", "Write [[-1, 4], 1, Concat, [1]]"),
        ("[[-1, 4], 1, Conv, [64]]", "takes one input"),
        ("[-1, 1, Concat, [1]]", "takes a list"),
        ("[7, 1, Conv, [64]]", "reads row 7, which does not come before it"),
        ("[-1, 1, C2F, [64]]", "Did you mean C2f"),
        ("[-1, 1, ShuffleAttention, []]", "`yoloinject add sa`"),
        ("[-1, 1, SE, []]", "If the class is your own, run `yoloinject add FILE.py`, with `--key se`"),
        ("[-1, 1, Gate, [{e_lambda: 1e-4}]]", "reads 1e-4 here as text, not as a number. Write 1.0e-4."),
        ("[-1, 1, Gate, [[2, 1.5e3]]]", "Write 1.5e+3."),
        ("[-1, 1, LightConv, [64]]", "nn/modules/conv.py defines this class"),
    ],
)
def test_a_fault_in_one_row(edited, row, words):
    [finding] = findings(edited, small(row))
    assert finding.row == 5
    assert words in str(finding)


@pytest.mark.parametrize(
    "row",
    [
        "[-1, 2, C2f_Branch, [64]]",
        "[-1, 1, C2f_SA, [64, 2, True]]",
        "[-1, 1, C2f_Unlisted, [32, 32]]",
        "[-1, 1, Gate, [1e-4, {e_lambda: 1.0e-4, mode: e5}]]",
        "[-1, 1, SPPF_ReLU, [64, 5]]",
        "[-1, 1, C3k, [32, 32]]",
        "[-1, 1, DWConv, [64, 3, 1, 1, False]]",
        "[-1, 1, Conv, [64, 1, 1, None, 1, 1, nn.ReLU()]]",
    ],
)
def test_no_false_alarm(edited, row):
    assert findings(edited, small(row)) == []


def test_ultralytics_cbam_is_told_from_the_papers(edited):
    [warning] = [each for each in findings(edited, small("[-1, 1, CBAM, [7]]")) if each.warning]
    assert "max-pool" in warning.cause


def test_stale_indices_that_would_build(edited):
    last = "  - [[16, 19, 22]"
    [finding] = findings(edited, stock(edited, "yolo11n").replace(last, f"  - [-1, 1, Gate, [256]]\n{last}"))
    assert (finding.kind, finding.row) == ("unread", 23)


def test_stale_indices_at_a_concat(edited):
    first = "  - [-1, 1, Conv, [128, 3, 2]]"
    text = stock(edited, "yolo11n").replace(first, 2 * "  - [-1, 1, nn.Identity, []]\n" + first)
    assert any(each.kind == "stride" and "renumber" in each.cure for each in findings(edited, text))


def test_a_lost_stride_is_blamed_on_its_row(edited):
    [finding] = findings(edited, stock(edited, "yolo11n").replace("Conv, [128, 3, 2]", "C2f, [128]"))
    assert (finding.row, finding.warning) == (1, False)
    assert "stride 16 where stock models reach 32" in finding.cause


@pytest.mark.parametrize(("base", "warning"), [(None, True), ("yolo11n", False)])
def test_without_comments_only_a_base_proves_a_stride_lost(edited, base, warning):
    text = stock(edited, "yolo11n").replace("Conv, [128, 3, 2]", "C2f, [128]").replace("/", " ")
    assert [(each.kind, each.warning) for each in findings(edited, text, base=base)] == [("stride", warning)]


def test_a_name_without_a_scale(edited):
    [finding] = findings(edited, small(), "custom.yaml")
    assert finding.warning
    assert "builds the first one, n" in finding.cause


def test_an_ignored_scale_key(edited):
    [finding] = findings(edited, "scale: m\n" + small(), "custom.yaml")
    assert (finding.line, finding.warning) == (1, False)
    assert "builds scale n" in finding.cause


def test_a_name_under_which_another_file_is_loaded():
    Path("yolov8-mine.yaml").write_text(small(), encoding="utf-8")
    [finding] = findings(Checkout(release("8.3.0")), small(), "yolov8n-mine.yaml")
    assert "loads yolov8-mine.yaml, not this file" in finding.cause


def test_a_name_under_which_nothing_is_loaded():
    [finding] = findings(Checkout(release("8.1.34")), small(), "yolov8n-mine.yaml")
    assert "loads nothing" in finding.cause
    assert "yolov8-mine.yaml" in finding.cure


def test_a_head_and_a_name_that_disagree(edited):
    assert "'rtdetr'" in findings(edited, stock(edited, "yolov8n-rtdetr"))[0].cause
    assert "another kind of model" in findings(edited, small(), "yolo11n-rtdetr-neck.yaml")[0].cause
    assert "not a head" in findings(edited, small().replace("[[6], 1, Detect, [nc]]", "[6, 1, Conv, [8]]"))[0].cause


def test_options_where_the_parser_overwrites_them(stocked):
    checkout, text = Checkout(stocked), small("[-1, 1, C3k2_CoT, [64, {reduction: 8}]]")
    assert findings(checkout, text, "yolo11n-mine.yaml") == []
    [finding] = findings(checkout, text, "yolo11m-mine.yaml")
    assert finding.cure == "Write [-1, 1, C3k2_CoT, [64, True, {reduction: 8}]]"


def test_an_injected_block_that_an_upgrade_has_unwired(tmp_path):
    package = copy_checkout(tmp_path)
    pristine = (package / "nn/tasks.py").read_bytes()
    yoloinject("add", "cot", "--no-verify")
    (package / "nn/tasks.py").write_bytes(pristine)
    [finding] = findings(Checkout(package), small("[-1, 1, C2f_CoT, [64]]"))
    assert "`yoloinject sync`" in finding.cure


def test_an_injected_block_that_has_left_one_set(tmp_path):
    package = copy_checkout(tmp_path)
    yoloinject("add", "cot", "--no-verify")
    tasks = package / "nn/tasks.py"
    before, _, after = tasks.read_text(encoding="utf-8").rpartition("            C2f_CoT,\n")
    tasks.write_text(before + after, encoding="utf-8")
    [finding] = findings(Checkout(package), small("[-1, 1, C2f_CoT, [64]]"))
    assert str(finding).endswith("cot is no longer registered: missing from tasks.py. Run `yoloinject sync`.")


def test_a_first_number_that_may_be_channels_or_an_option(edited):
    [finding] = findings(edited, small("[-1, 1, CBAM, [128]]"))[1:]
    assert "*args[1:]]` if 128 means its channels, or else" in finding.cure


def test_a_wrong_scale_that_is_not_built_is_a_warning(edited):
    [finding] = findings(edited, small().replace("m: [1.0, 1.0, 1024]", "m: [1.0, 1.0, 1024, 8]"))
    assert (finding.line, finding.warning, finding.cure) == (4, True, "Write `m: [1.0, 1.0, 1024]`")


@pytest.mark.parametrize(
    ("head", "right"),
    [("Segment, [nc, anchors, 32, 64]", "Segment, [nc, 32, 64]"), ("Detect, [nc, [[8, 8, 16, 16]]]", "Detect, [nc]")],
)
def test_other_heads_with_anchors(edited, head, right):
    [finding] = findings(edited, small().replace("Detect, [nc]", head))
    assert f"Write [[6], 1, {right}]." in finding.cure


HALVING = "  - [-1, 1, Conv, [16, 3, 2]] # 1-P2/4\n"
BLOCK = "  - [-1, 1, C2f, [16]]\n"


def test_a_halving_row_that_is_commented_out(edited):
    text = small().replace(HALVING, f"{BLOCK}  # {HALVING.lstrip()}{BLOCK}").replace("[[6]", "[[7]")
    [finding] = findings(edited, text)
    assert (finding.row, finding.cure) == (2, "Take the # from line 8, and renumber every later `from`")
    assert findings(edited, text.replace("# - [", "- [").replace("[[7]", "[[8]")) == []


@pytest.mark.parametrize(("blocks", "place"), [(1, "this row"), (2, "rows 1 to 2")])
def test_a_lost_stride_is_not_blamed_on_the_next_comment(edited, blocks, place):
    [finding] = findings(edited, small().replace(HALVING, BLOCK * blocks).replace("[[6]", f"[[{5 + blocks}]"))
    assert finding.row == 1
    assert f"missing in or beside {place}" in finding.cause


def test_the_base_shows_which_row_of_the_neck_lost_its_stride(edited):
    before, _, after = stock(edited, "yolo11n").rpartition("Conv, [256, 3, 2]")
    [finding] = findings(edited, f"{before}C2f, [256]{after}", base="yolo11n")
    assert (finding.row, finding.cure) == (17, "Put that Conv back, and add the block as a row of its own")


@pytest.mark.parametrize(("inputs", "warning"), [("[4, 6]", True), ("[2, 4, 6]", True), ("[6, 6]", False)])
def test_two_branches_at_one_level_may_be_meant(edited, inputs, warning):
    [finding] = findings(edited, small().replace("[[6]", f"[{inputs}"))
    assert (finding.kind, finding.warning) == ("stride", warning)


def test_a_head_that_has_lost_one_of_the_bases_levels(edited):
    [finding] = findings(edited, stock(edited, "yolo11n").replace("[16, 19, 22]", "[16, 21, 22]"), base="yolo11n")
    assert (finding.kind, finding.warning) == ("stride", False)


@pytest.mark.parametrize(
    ("right", "stale", "row"),
    [("[-1, 6]", "[-1, 5]", 12), ("[-1, 10]", "[-1, 9]", 21), ("[16, 19, 22]", "[15, 19, 22]", 23)],
)
@pytest.mark.parametrize("block", ["C3k2", "C3"])
def test_a_stale_from_with_the_right_stride(edited, right, stale, row, block):
    text = stock(edited, "yolo11n").replace("C3k2", block)
    [finding] = [each for each in findings(edited, text.replace(right, stale), base="yolo11n") if each.kind == "index"]
    assert (finding.row, finding.cure) == (row, f"Unless you meant that, write its `from` as {right}")
    assert [each for each in findings(edited, text, base="yolo11n") if each.kind == "index"] == []


@pytest.mark.parametrize(("read", "stale"), [(9, True), (10, True), (11, False)])
def test_a_from_after_a_row_was_inserted(edited, read, stale):
    text = stock(edited, "yolo11n").replace("  - [-1, 2, C2PSA", "  - [-1, 1, nn.Identity, []]\n  - [-1, 2, C2PSA")
    text = text.replace("[-1, 13]", "[-1, 14]").replace("[16, 19, 22]", "[17, 20, 23]")
    found = findings(edited, text.replace("[-1, 10]", f"[-1, {read}]"), base="yolo11n")
    assert [each.cure[-8:] for each in found] == (["[-1, 11]"] if stale else [])


TRIMMED = {"levels": "P2-P4", "trim_backbone": True}
VARIANTS = [
    *(("yolo11n", {"neck": neck}) for neck in ("slim", "ccfm", "hsfpn", "gfpn")),
    ("yolo11n", {"head": "dyhead"}),
    ("yolo11n", {"levels": "P2-P5"}),
    ("yolo11n", {"module": "se", "insert": ["after:4", "after:6", "after:10", "after:16"]}),
    ("yolo12n", TRIMMED),
    ("yolov5n", TRIMMED | {"neck": "bifpn"}),
]


@pytest.mark.parametrize(("base", "changes"), VARIANTS, ids=str)
def test_our_own_variant_has_no_finding_though_it_was_edited(stocked, base, changes):
    path = Project(stocked).yaml(base=base, **changes).path
    text = path.read_text(encoding="utf-8").replace("nc: 80", "nc: 3")
    assert findings(Checkout(stocked), text, path.name, base=base) == []
