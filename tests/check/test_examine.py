"""Each kind of failure, reproduced in a hand-edited checkout. All the models share one pair of child processes."""

import pytest

from tests.check.by_hand import edited_checkout, examine, small, with_head
from yoloinject.checkout.checkout import Checkout

# A row, then its one finding: the kind, and words from the cause and from the cure.
FAULTS = [
    ("[-1, 1, Gtae, []]", "name", "knows no such name", "Gate"),
    ("[-1, 1, nn.Upsampel, []]", "name", "knows no such name", "nn.Upsample"),
    ("[-1, 1, Incomplete, []]", "incomplete", "'rearrange' is not defined", "Paste or install"),
    ("[-1, 1, Gate, [64]]", "width", "built for 64 channels, as written, but its input has 32", "ch[f]"),
    ("[-1, 1, OneWidth, [64]]", "arguments", "OneWidth(32, 32) raises TypeError", "*args[1:]"),
    ("[-1, 3, C2f_SA, [64, True]]", "parser", "whole block is repeated", "beside C2f"),
    ("[-1, 1, C2f_CoT, [64, 3, True]]", "arguments", "3 is passed as `shortcut`", "[-1, 3, C2f_CoT, [64, True]]"),
    ("[-1, 1, C2f, [64, Flase]]", "arguments", "'Flase' is passed as `shortcut`", "c2, shortcut, g, e"),
    ("[-1, 1, Halve, []]", "width", "gives 16 channels, but parse_model records 32", "sets c2"),
    ("[[-1, 4], 1, Blend, []]", "inputs", "several inputs", "branch in parse_model"),
    ("[-1, 1, ThreeMaps, []]", "outputs", "returns a list of 3", "Index"),
    ("[-1, 1, C2fAttn, [64, 32, 1]]", "inputs", "text-guided", "yoloinject list"),
    ("[-1, 1, GpuOnly, []]", "device", "Not implemented on the CPU", "CPU path"),
    ("[-1, 1, NoHeads, []]", "no channels", "ZeroDivisionError", "max(..., 1)"),
    ("[-1, 1, NoHidden, []]", "no channels", "mlp.0.weight", "max(..., 1)"),
    ("[-1, 1, Overflows, []]", "autocast", "not finite", "float32"),
    ("[-1, 1, Float32Inside, []]", "half types", "half-precision", "dtype"),
    ("[-1, 1, Float32Out, []]", "half types", "returns float32", "dtype"),
    ("[-1, 1, Lambda, []]", "save", "lambda", "top of a module"),
    ("[-1, 1, LateClass, []]", "reload", "AttributeError", "top of a module"),
    ("[-1, 1, GatedConv, [64]]", "fuse", "GatedConv's forward", "Hold a Conv"),
    ("[-1, 1, C2f_Gated, [64]]", "export mode", "C2f_Gated's forward", "forward_split"),
    ("[-1, 1, Keeps, []]", "deep copy", "cannot copy", "detach()"),
    ("[-1, 1, PooledNorm, []]", "batch of one", "1×1 map", "GroupNorm"),
    ("[-1, 1, Square, []]", "non-square", "96×160", "rectangular"),
    ("[-1, 1, Unused, []]", "no gradient", "spare.weight, spare.bias", "delete"),
    ("[-1, 1, InPlace, []]", "backward", "inplace operation", "in-place"),
    ("[-1, 1, ActivatesFirst, []]", "inplace", "loads a checkpoint", "F.relu(x)"),
    ("[-1, 1, NanInTraining, []]", "not finite", "the loss is NaN", "epsilon"),
    ("[-1, 1, Views, []]", "channels-last", "view size", "reshape()"),
]
SOUND = ["[-1, 1, SoundConv, [64]]", "[-1, 2, C2f_Sound, [64]]", "[-1, 2, C2f_Branch, [64]]", "[-1, 1, Threshold, []]"]
OTHERS = {
    "slot": small("[-1, 1, CBAM, [7]]"),
    "no c3k": small("[-1, 1, C3k2_CRA, [64, False]]"),
    "stale": small("[-1, 1, Conv, [64, 3, 2]]").replace("[-1, 1, Conv, [64, 1, 1]]", "[[-1, 4], 1, Concat, [1]]"),
    "adaptive": small("[-1, 1, Adaptive, []]"),
    "no scores": with_head("DetectWithoutScores"),
    "extra": with_head("DetectWithExtra"),
    "memory": small().replace("# 1-P2/4", "\n  - [-1, 1, FullAttention, []]").replace("[[6]", "[[7]"),
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    return Checkout(edited_checkout(tmp_path_factory.mktemp("edited")))


@pytest.fixture(scope="module")
def reports(edited):
    return examine(edited, {row: small(row) for row in [*(fault[0] for fault in FAULTS), *SOUND]} | OTHERS)


@pytest.mark.parametrize(("row", "kind", "cause", "cure"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_gets_one_line_with_row_cause_and_cure(reports, row, kind, cause, cure):
    [finding] = reports[row].errors
    assert (finding.kind, finding.row, finding.line) == (kind, 5, 11)
    assert cause in finding.cause
    assert cure in finding.cure
    assert "\n" not in str(finding)


@pytest.mark.parametrize("row", SOUND)
def test_a_sound_block_passes_every_trial(reports, row):
    assert (reports[row].findings, reports[row].unchecked) == ([], {})
    assert {"training step", "optimizers", "fuse", "export mode", "half precision", "autocast", "reload"} <= set(
        reports[row].passed
    )


@pytest.mark.parametrize("row", ["[-1, 3, C2f_SA, [64, True]]", "[-1, 1, C2f_CoT, [64, 3, True]]"])
def test_the_silent_faults_do_build_and_train(reports, row):
    assert "training step" in reports[row].passed


def test_a_model_that_does_not_build_passes_nothing(reports):
    report = reports["[-1, 1, Halve, []]"]
    assert report.passed == []
    assert "building raises RuntimeError" in report.unchecked["running and the cost"]


def test_an_option_scaled_as_a_width(reports):
    [finding] = reports["slot"].errors
    assert "scales 7 as output channels, and passes it as `kernel_size`" in finding.cause
    assert "AssertionError" in reports["slot"].unchecked["running and the cost"]


def test_a_variant_that_holds_nothing_new(reports):
    [finding] = [each for each in reports["no c3k"].errors if each.kind == "unchanged"]
    assert "plain C3k2" in finding.cause
    assert "second argument to True" in finding.cure


def test_a_stale_index_is_blamed_once(reports):
    [finding] = reports["stale"].errors
    assert (finding.row, finding.cause) == (6, "its inputs differ in stride: row 5 has 64, row 4 has 32")


def test_full_attention_on_an_early_map_is_a_warning(reports):
    [finding] = reports["memory"].findings
    gigabytes = (160 * 160) ** 2 * 4 * 16 / 1e9  # one float32 matrix over all pairs of positions, for 16 images
    assert (finding.row, finding.warning) == (2, True)
    assert f"about {gigabytes:.0f} GB at stride 4" in finding.cause


def test_adaptive_pooling_is_not_repeatable(reports):
    assert [(each.kind, each.row, each.warning) for each in reports["adaptive"].findings] == [
        ("not repeatable", 5, True)
    ]


def test_a_head_that_the_loss_cannot_read(reports):
    [finding] = reports["no scores"].findings
    assert (finding.kind, finding.row) == ("loss", 7)
    assert "KeyError: 'scores' (utils/loss.py" in finding.cause


def test_an_output_that_the_loss_ignores(reports):
    [finding] = reports["extra"].findings
    assert (finding.kind, finding.row) == ("no gradient", 7)
    assert "extra.weight" in finding.cause
