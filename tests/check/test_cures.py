"""Each cure is applied as it is printed, and the model must then pass."""

import re

import pytest

from tests.check.by_hand import WIDTH_SET, examine, replace_once, small
from tests.support.checkouts import copy_checkout
from yoloinject.checkout.checkout import Checkout

BLOCK = """
class {name}(nn.Module):
    def __init__(self, {parameters}):
        super().__init__()
        {init}

    def forward(self, {inputs}):
        {forward}
"""
GATE = "return x * self.conv(x).sigmoid()"
WINDOW = "self.conv = nn.Conv2d(c1, 1, k, padding=k // 2)"
PLAIN = "self.conv = nn.Conv2d(inp, oup, 1)"


def block(name, init, forward=GATE, parameters="", inputs="x"):
    return BLOCK.format(name=name, parameters=parameters, init=init, inputs=inputs, forward=forward)


POOLED = "return x * self.conv(x.mean((2, 3), keepdim=True)).sigmoid()"
BLOCKS = {
    "Window": block("Window", WINDOW, parameters="c1, k=7"),
    "OptionFirst": block("OptionFirst", WINDOW, parameters="c1, k=7"),
    "Dropping": block("Dropping", "self.conv = nn.Dropout(dropout)", parameters="c1, dropout=0.1"),
    "NoDefault": block("NoDefault", WINDOW, parameters="c1, k"),
    "Unlisted": block("Unlisted", WINDOW, parameters="c1, k=7"),
    "EvenKernel": block("EvenKernel", WINDOW, parameters="c1, k=7"),
    "Unscaled": block("Unscaled", PLAIN, parameters="inp, oup"),
    "TooWide": block("TooWide", PLAIN, "return self.conv(x)", "inp, oup"),
    "Two": block("Two", "pass", "return deep + skip", inputs="deep, skip"),
    "Pooled": block("Pooled", "self.conv = Conv(32, 32)", POOLED),
    "Kernels": block(
        "Kernels",
        "self.kernels = nn.Parameter(torch.randn(2, 32, 32, 1, 1) / 8)",
        "return nn.functional.conv2d(x, self.kernels.mean(0))",
    ),
    "Listed": block("Listed", "self.convs = [nn.Conv2d(32, 32, 1)]", "return self.convs[0](x)"),
    "Fresh": block("Fresh", "pass", "return nn.Conv2d(32, 32, 1).to(x)(x)"),
    "Reassigned": block("Reassigned", "pass", f"self.conv = nn.Conv2d(32, 32, 1).to(x); {GATE}"),
    "Aliased": block("Aliased", "self.conv = nn.Conv2d(32, 1, 1); self.convs = [self.conv]"),
    "Broken": block("Broken", "pass", "raise RuntimeError('no luck')"),
    "Doubles": block("Doubles", "pass", "return torch.cat([x, x], 1)"),
    "Narrow": block("Narrow", "self.conv = nn.Conv2d(c1, c2 // 2, 1)", "return self.conv(x)", "c1, c2"),
    "Patches": block("Patches", "pass", "return x * nn.functional.avg_pool2d(x, 7).mean()"),
    "Picky": block("Picky", "pass", "assert x.is_contiguous(), 'no luck'; return x"),
    "Moody": block("Moody", "pass", "return x if x.dtype == torch.float32 else x.reshape(7, 11)"),
}
IN_WIDTH_SET = ["Window", "OptionFirst", "NoDefault", "Dropping", "Narrow"]
AS_WRITTEN = "c2 = args[0]; args = [ch[f], c2]"
BRANCHES = {
    "EvenKernel": "c2 = ch[f]; args = [c2, *args]",
    "Unscaled": AS_WRITTEN,
    "TooWide": AS_WRITTEN,
    "Two": "c2 = ch[f[0]]",
}
# A class's row, and its one finding: the kind, and words from the cause.
FAULTS = {
    "Window": ("[-1, 1, Window, [64, 5]]", "arguments", "passes it as `k`"),
    "OptionFirst": ("[-1, 1, OptionFirst, [5]]", "arguments", "passes it as `k`"),
    "Dropping": ("[-1, 1, Dropping, [64]]", "arguments", "passes it as `dropout`"),
    "NoDefault": ("[-1, 1, NoDefault, [64, 5]]", "arguments", "NoDefault(32, 32, 5) raises TypeError"),
    "Unlisted": ("[-1, 1, Unlisted, [5]]", "arguments", "Unlisted(5) raises"),
    "Unscaled": ("[-1, 1, Unscaled, [64]]", "width", "passes 64 channels as written, and does not scale them"),
    "TooWide": ("[-1, 1, TooWide, [64]]", "width", "does not scale its 64 channels by 0.5"),
    "Two": ("[[-1, 4], 1, Two, []]", "inputs", "arrive as one list"),
    "Pooled": ("[-1, 1, Pooled, []]", "batch of one", "batch norm on a 1×1 map"),
    "Kernels": ("[-1, 1, Kernels, []]", "five axes", "5 axes (kernels) cannot be made channels-last"),
    "Listed": ("[-1, 1, Listed, []]", "hidden layers", "Listed.convs, so they are never trained"),
    "Fresh": ("[-1, 1, Fresh, []]", "made in forward", "never trained"),
    "Reassigned": ("[-1, 1, Reassigned, []]", "made in forward", "never trained"),
}
# Words from the cure, and the edits to the class that follow it.
EDITS = {
    "Pooled": ("use nn.Conv2d", [("Conv(32, 32", "nn.Conv2d(32, 32, 1")]),
    "Kernels": ("first two axes merged", [("2, 32, 32", "64, 32"), (".mean", ".reshape(2, 32, 32, 1, 1).mean")]),
    "Listed": ("nn.ModuleList", [("[nn.Conv2d(32, 32, 1)]", "nn.ModuleList([nn.Conv2d(32, 32, 1)])")]),
    "Fresh": (
        "in __init__",
        [("nn.Conv2d(32, 32, 1).to(x)", "self.conv"), ("pass", "self.conv = nn.Conv2d(32, 32, 1)")],
    ),
}
UNKNOWN = {
    "[-1, 1, Broken, []]": "RuntimeError: no luck",
    "[-1, 1, Picky, []]": "AssertionError: no luck",
    "[-1, 1, Moody, []]": "shape '[7, 11]' is invalid",
    "[-1, 1, EvenKernel, [8]]": "EvenKernel(32, 8) raises RuntimeError",
}
YAMLS = {
    "four values": small().replace("n: [1.0, 0.5, 1024]", "n: [1.0, 0.5, 1024, 8]"),
    "two values": small().replace("n: [1.0, 0.5, 1024]", "n: [1.0, 0.5]"),
    "two faults": small("[-1, 1, Doubles, []]").replace("Conv, [64, 1, 1]", "Broken, []"),
    "anchors": "anchors: [[8, 8, 16, 16]]\n" + small().replace("Detect, [nc]", "Detect, [nc, anchors]"),
}


def wired(folder, blocks, in_width_set=(), branches=None, version=None):
    package = copy_checkout(folder, version)
    tasks = package / "nn/tasks.py"
    text = "\n".join([tasks.read_text(encoding="utf-8"), "from torch import nn", *blocks.values()])
    for name in in_width_set:
        text = replace_once(text, WIDTH_SET, f"{WIDTH_SET}            {name},\n")
    for name, branch in (branches or {}).items():
        text = replace_once(
            text, "elif m is AIFI:", f"elif m is {name}:\n            {branch}\n        elif m is AIFI:"
        )
    tasks.write_text(text, encoding="utf-8")
    return Checkout(package)


def quoted(finding):
    return re.findall("`(.*?)`", finding.cure)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    checkout = wired(tmp_path_factory.mktemp("faulty"), BLOCKS, IN_WIDTH_SET, BRANCHES)
    rows = [*UNKNOWN, "[-1, 1, Aliased, []]", "[-1, 1, Narrow, [64]]", "[-1, 1, Patches, []]"]
    yamls = {name: small(fault[0]) for name, fault in FAULTS.items()} | {row: small(row) for row in rows}
    return examine(checkout, yamls | YAMLS)


@pytest.fixture(scope="module")
def cured(reports, tmp_path_factory):
    blocks, branches = dict(BLOCKS), dict(BRANCHES)
    for name in ("Window", "OptionFirst", "Dropping", "NoDefault", "Unlisted", "Unscaled", "TooWide"):
        [branches[name]] = quoted(reports[name].findings[0])
    definition, first_line = quoted(reports["Two"].findings[0])
    blocks["Two"] = replace_once(blocks["Two"], "def forward(self, deep, skip):", f"{definition}\n        {first_line}")
    for name, (words, edits) in EDITS.items():
        assert words in reports[name].findings[0].cure
        for old, new in edits:
            blocks[name] = replace_once(blocks[name], old, new)

    yamls = {name: small(fault[0]) for name, fault in FAULTS.items() if name != "Reassigned"}
    for name in ("four values", "two values"):
        yamls[name] = re.sub(r"n: \[.*", quoted(reports[name].findings[0])[0], YAMLS[name])
    head = re.search(r"Write (\[.*\])\.", reports["anchors"].findings[0].cure)[1]
    yamls["anchors"] = replace_once(YAMLS["anchors"], "[[6], 1, Detect, [nc, anchors]]", head)
    return examine(wired(tmp_path_factory.mktemp("cured"), blocks, branches=branches), yamls)


@pytest.mark.parametrize("name", FAULTS)
def test_the_cause(reports, name):
    [finding] = reports[name].findings
    assert (finding.kind, finding.row, finding.warning) == (FAULTS[name][1], 5, name == "TooWide")
    assert FAULTS[name][2] in finding.cause


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [("four values", 3, "has 4 values"), ("two values", 3, "takes 3"), ("anchors", 15, "YOLOv5 head with anchors")],
)
def test_the_cause_in_a_yaml_from_elsewhere(reports, name, line, cause):
    [finding] = reports[name].errors
    assert reports[name].findings == [finding]
    assert finding.line == line
    assert cause in finding.cause


def test_every_cure_works(cured):
    assert {name: report.findings for name, report in cured.items() if report.findings or report.unchecked} == {}


def test_a_branch_keeps_the_rows_option(reports):
    assert quoted(reports["Window"].findings[0]) == ["c2 = ch[f]; args = [ch[f], *args[1:]]"]
    assert quoted(reports["OptionFirst"].findings[0]) == ["c2 = ch[f]; args = [ch[f], *args]"]


@pytest.mark.parametrize("row", UNKNOWN)
def test_an_unknown_cause_is_not_guessed(reports, row):
    assert reports[row].findings
    for finding in reports[row].findings:
        assert UNKNOWN[row] in finding.cause
        assert finding.cure.startswith("The cause is not known")


def test_wrong_channels_are_not_blamed_for_an_error_about_something_else(reports):
    [finding] = reports["two faults"].findings
    assert (finding.row, finding.cure) == (6, "The cause is not known")


def test_a_class_that_the_parser_knows_is_not_told_to_get_a_branch(reports):
    [finding] = reports["[-1, 1, Narrow, [64]]"].findings
    assert finding.cure.startswith("Make the class give 32 channels")


def test_a_block_that_needs_a_larger_map_is_not_said_to_need_a_square_one(reports):
    [finding] = reports["[-1, 1, Patches, []]"].findings
    assert (finding.kind, finding.row, finding.warning) == ("small image", 5, True)


def test_a_list_of_layers_that_torch_sees_elsewhere_is_fine(reports):
    assert reports["[-1, 1, Aliased, []]"].findings == []


def test_a_pooled_norm_where_building_runs_in_training_mode(tmp_path):
    grouped = block("Grouped", "self.conv = nn.GroupNorm(1, 32)", POOLED)
    checkout = wired(tmp_path, {"Pooled": BLOCKS["Pooled"], "Grouped": grouped}, version="8.3.0")
    reports = examine(checkout, {name: small(f"[-1, 1, {name}, []]") for name in ("Pooled", "Grouped")})
    [finding] = reports["Pooled"].errors
    assert (finding.kind, finding.row, reports["Pooled"].passed) == ("batch of one", 5, [])
    assert "nn.GroupNorm(1, channels)" in finding.cure
    assert reports["Grouped"].errors == []
