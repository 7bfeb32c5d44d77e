"""All the transfers share one child process, as do the making of their sources and the looking at their outputs."""

import gzip
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.drawings import draw_dataset
from tests.weights.child import in_checkout
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request
from yoloinject.weights.transfer import Job, transfer_weights

PYTHON = Path(sys.executable)
# What the released `weights` wrote for OLD_SEGMENTER. It has no task.
OLD_CHECKPOINT = Path(__file__).with_name("written_by_0_1_0.pt.gz")
OLD_SEGMENTER = """\
nc: 2
backbone:
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, ShuffleAttention, []]
  - [-1, 1, C2f, [16, True]]
head:
  - [[4], 1, Segment, [nc, 8, 8]]
"""
PASTED = """
class C2f_Pasted(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cv1, self.cv2 = Conv(64, 64), Conv(96, 64)
        self.m = torch.nn.ModuleList([Bottleneck(32, 32, e=1.0)])
        self.mix = torch.nn.ChannelShuffle(4)

    def forward(self, x):
        first, second = self.cv1(x).chunk(2, 1)
        return self.mix(self.cv2(torch.cat([first, second, self.m[0](second)], 1)))
"""

# From row 5 on, readers that need care: a depthwise convolution, then three kinds of shortcut.
READERS = """\
nc: 2
backbone:
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, C2f, [64, True]]
  - [-1, 1, DWConv, [64, 3, 2]]
  - [-1, 1, SPPF, [64, 5, 3, True]]
  - [-1, 1, A2C2f, [64, True, 1, True]]
  - [-1, 1, Bottleneck, [64]]
  - [-1, 1, RepC3, [64]]
  - [-1, 1, C2fCIB, [64, True]]
  - [-1, 1, C2PSA, [64]]
head:
  - [[11], 1, Detect, [nc]]
"""
IDENTITY = ("  - [-1, 1, SPPF,", "  - [-1, 1, nn.Identity, []]\n  - [-1, 1, SPPF,")
RENUMBER = [("[-1, 10]", "[-1, 11]"), ("[-1, 13]", "[-1, 14]"), ("[16, 19, 22]", "[17, 20, 23]")]


def small(*rows, head="[[-1], 1, Detect, [nc]]", nc=2, keys=""):
    """Return a yaml with these rows from row 3 on, where they get 64 channels at stride 8."""
    rows = ["Conv, [16, 3, 2]", "Conv, [16, 3, 2]", "Conv, [64, 3, 2]", *rows]
    lines = [f"  - {row}" if row.startswith("[") else f"  - [-1, 1, {row}]" for row in rows]
    return "\n".join([f"nc: {nc}\n{keys}backbone:", *lines, "head:", f"  - {head}", ""])


BLOCK, UNIT, DOWN = "C2f, [64, True]", "Bottleneck, [64]", "Conv, [64, 3, 2]"
CONCAT = "[[2, 3], 1, Concat, [1]]"
YAMLS = {
    "readers": READERS,
    "plain": small(BLOCK, DOWN),
    "twice": small(BLOCK, BLOCK, DOWN),
    "thrice": small(BLOCK, BLOCK, BLOCK, DOWN),
    "twice-apart": small("nn.Identity, []", BLOCK, BLOCK, DOWN),
    "channel-shuffle": small(BLOCK, "nn.ChannelShuffle, [4]", DOWN),
    "pasted": small("C2f_Pasted, []", DOWN),
    "subclass": small("C3k2, [64, True]", DOWN),
    "deep": small("[-1, 2, C2f, [64, True]]", DOWN),
    "adown": small(BLOCK, "ADown, [64]", BLOCK),
    "aifi": small(BLOCK, "AIFI, [64, 4]", DOWN),
    # A Bottleneck adds its input to its output, so it cannot write in another order.
    "added-adown": small(UNIT, "ADown, [64]", BLOCK),
    "added-aifi": small(UNIT, "AIFI, [64, 4]", DOWN),
    "added-protos": small(UNIT, DOWN, head="[[3, 4], 1, Segment26, [nc, 8, 16]]"),
    "concat": small(BLOCK, CONCAT, DOWN),
    "rewired": small(BLOCK, "Conv, [32]", "Conv, [64]", "[[3, 5], 1, Concat, [1]]", DOWN),
    "protos": small(BLOCK, DOWN, head="[[3, 4], 1, Segment26, [nc, 8, 16]]"),
    "masks": small(BLOCK, DOWN, head="[[3, 4], 1, Segment, [nc, 8, 16]]"),
    "pose": small(BLOCK, DOWN, head="[[-1], 1, Pose, [nc, kpt_shape]]", keys="kpt_shape: [17, 3]\n"),
    "obb": small(BLOCK, DOWN, head="[[-1], 1, OBB, [nc, 1]]"),
    "classifier": small(BLOCK, DOWN, head="[-1, 1, Classify, [nc]]", nc=7),
    "small-world": small(BLOCK, DOWN, head="[[-1], 1, WorldDetect, [nc, 512, True]]", nc=80),
    "yoloe-small": small(BLOCK, DOWN, DOWN, head="[[3, 4, 5], 1, YOLOEDetect, [nc, 512, True]]", nc=80),
    "pool": small(BLOCK, "SPPF, [64, 5]", DOWN),
    "elan": small(BLOCK, "SPPELAN, [64, 32]", DOWN),
    "old": OLD_SEGMENTER,
}
# Variants that serve as sources or as bases. Each has a base, a module, --replace, --insert and settings.
VARIANTS = {
    "yolo11n-sa": ("yolo11n", "sa", ("P4",), ("before:SPPF",)),
    "deep-cot": ("deep", "cot", ("3",), ()),
    "plain-cot": ("plain", "cot", ("3",), ()),
    "plain-pconv": ("plain", "pconv", ("3",), ()),
    "in-units": ("deep", "sa", ("3",), (), {"where": "unit"}),
}
# Sources that were trained on data unlike their yaml's.
FINE_TUNED = {
    "fine-tuned": ("yolo11n", {"nc": 3}),
    "two-keypoints": ("pose", {"data_kpt_shape": [2, 3]}),
    "grey": ("plain", {"ch": 1}),
    "small-world": ("small-world", {"nc": 2}),
    "yoloe-small": ("yoloe-small", {"nc": 2}),
}

# Each case has a source, and then a model's name or a variant as above.
SAME_PREDICTIONS = {
    "before-sppf": ("yolo11n", "yolo11n", "sa", (), ("before:SPPF",)),
    "through-concat": ("yolo11n", "yolo11n", "sa", (), ("after:P3,P4,C2PSA", "before:Detect")),
    "in-hosts": ("yolo11n", "yolo11n", "sa", ("all",), ()),
    "in-units": ("yolo11n", "yolo11n", "sa", ("all",), (), {"where": "unit"}),
    "readers": ("readers", "readers", "sa", (), ("after:4",)),
    "host-with-shortcut": ("readers", "readers", "sa", ("7",), ()),
    "other-units": ("readers", "readers", "sa", ("9,10,11",), (), {"where": "unit"}),
    "from-a-variant": ("yolo11n-sa", "yolo11n-sa", "sa", ("P3",), ()),
    "host-before-adown": ("adown", "adown", "sa", ("3",), ()),
    "before-adown": ("adown", "adown", "sa", (), ("before:ADown",)),
    "before-aifi": ("aifi", "aifi", "sa", (), ("before:AIFI",)),
    "before-protos": ("protos", "protos", "sa", (), ("before:Segment26",)),
    "behind-a-trained-unit": ("plain-cot", "plain", "cot", ("3",), (), {"then": "sa"}),
    "inside-a-trained-unit": ("plain-pconv", "plain", "pconv", ("3",), (), {"then": "sa"}),
    "to-sppelan": ("pool", "elan"),
    "from-sppelan": ("elan", "pool"),
    "to-spp": ("pool", "pool", "SPP"),
    "identity": ("yolo11n", "yolo11n-identity"),
    "back-to-stock": ("yolo11n-sa", "yolo11n"),
    "back-from-units": ("in-units", "deep"),
    "swapped-concat": ("yolo11n", "yolo11n-swapped"),
    "three-classes": ("yolo11n", "yolo11n-three"),
    "fine-tuned": ("fine-tuned", "yolo11n-identity"),
    "channel-shuffle": ("plain", "channel-shuffle"),
    "pasted": ("plain", "pasted"),
}
# Their rows keep their numbers, so ultralytics' own loading is the yardstick.
LIKE_ULTRALYTICS = {
    "to-segment": ("yolo11n", "yolo11n-seg"),
    "to-pose": ("plain", "pose"),
    "to-obb": ("plain", "obb"),
    "to-detect": ("obb", "plain"),
    "to-classify": ("plain", "classifier"),
    "from-classify": ("classifier", "plain"),
    "to-newer-masks": ("masks", "protos"),
    "to-subclass": ("plain", "subclass"),
    "two-keypoints": ("two-keypoints", "pose"),
    "grey": ("grey", "plain"),
    "old": ("old", "old"),
}
LEFT_OUT = {
    "adown": ("added-adown", "added-adown", "sa", (), ("before:ADown",)),
    "aifi": ("added-aifi", "added-aifi", "sa", (), ("before:AIFI",)),
    "protos": ("added-protos", "added-protos", "sa", (), ("before:Segment26",)),
    "between-trained-units": ("deep-cot", "deep", "cot", ("3",), (), {"then": "sa"}),
}
SHARE_WITH_SPPF, SHARE_NOTHING = ("sppf_lska", "simsppf"), ("sppcspc", "rfb", "aspp")
OTHERS = {
    "cot": ("yolo11n", "yolo11n", "cot", ("P3",), ()),
    "cot-then-sa": ("deep", "deep", "cot", ("3",), (), {"then": "sa"}),
    "tail": ("yolo11n", "yolo11n", "cra", ("C2PSA",), ()),
    **{key: ("pool", "pool", key) for key in (*SHARE_WITH_SPPF, *SHARE_NOTHING)},
    "p2": ("yolov8n", "yolov8n-p2"),
    "twice": ("plain", "twice"),
    "thrice": ("twice", "thrice"),
    "twice-apart": ("plain", "twice-apart"),
    "once": ("twice", "plain"),
    "rewired": ("concat", "rewired"),
    "world": ("small-world", "small-world"),
    "yoloe": ("yoloe-small", "yoloe-small"),
}
CASES = SAME_PREDICTIONS | LIKE_ULTRALYTICS | LEFT_OUT | OTHERS


def variant(checkout, base, module, *rest):
    options = dict(zip(("replace", "insert", "settings", "nc"), rest, strict=False))
    return make_variant(checkout, Request(base, modules=(module,), **options), PYTHON)


def write_yamls(checkout):
    stock = (checkout.package / "cfg/models/11/yolo11.yaml").read_text(encoding="utf-8")
    identity = stock
    for old, new in (IDENTITY, *RENUMBER):
        identity = identity.replace(old, new)
    texts = YAMLS | {
        "yolo11n-identity": identity,
        "yolo11n-swapped": stock.replace("[-1, 6]", "[6, -1]"),
        "yolo11n-three": stock.replace("nc: 80", "nc: 3"),
    }
    for name, text in texts.items():
        Path(f"{name}.yaml").write_text(text, encoding="utf-8")
    for name, words in VARIANTS.items():
        Path(f"{name}.yaml").write_bytes(variant(checkout, *words).data)


def make_sources(package):
    jobs = {}
    for source in {source for source, *_ in CASES.values()} - {"old"}:
        yaml, data = FINE_TUNED.get(source, (source, None))
        jobs[source] = ("make", f"{yaml}.yaml", f"{source}.pt", data)
    in_checkout(package, jobs)
    Path("old.pt").write_bytes(gzip.decompress(OLD_CHECKPOINT.read_bytes()))


def look_at_outputs(package, elsewhere):
    jobs = {}
    looks = {"compare": [*SAME_PREDICTIONS, "cot"], "equal_to_source": LIKE_ULTRALYTICS, "found_in_source": LEFT_OUT}
    for function, names in looks.items():
        jobs |= {(function, name): (function, f"{CASES[name][0]}.pt", f"out-{name}.pt") for name in names}
    jobs |= {("describe", name): ("describe", f"out-{name}.pt") for name in LIKE_ULTRALYTICS}
    data = draw_dataset(elsewhere)
    jobs |= {("rebuild", name): ("rebuild", f"out-{name}.pt", data, elsewhere) for name in ("world", "yoloe")}
    return in_checkout(package, jobs)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Return each case's `transfer`, and what was `seen` in its output, by function and case."""
    folder = tmp_path_factory.mktemp("权重")
    package = copy_checkout(folder)
    yoloinject("add", "sa", "--target", package, "--no-verify")
    keys = ("cot", "cra", "pconv", *SHARE_WITH_SPPF, *SHARE_NOTHING)
    yoloinject("add", *keys, "--prefix", "My", "--target", package, "--no-verify")
    with (package / "nn/tasks.py").open("a", encoding="utf-8") as file:
        file.write(PASTED)
    checkout = Checkout(package)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_yamls(checkout)
        make_sources(package)
        jobs = []
        for name, (source, *words) in CASES.items():
            model = variant(checkout, *words).model if len(words) > 1 else load_model(checkout, *words)
            jobs.append(Job(model, Path(f"{source}.pt"), Path(f"out-{name}.pt")))
        transfers = dict(zip(CASES, transfer_weights(checkout, jobs, PYTHON), strict=True))
    return SimpleNamespace(transfers=transfers, seen=look_at_outputs(package, tmp_path_factory.mktemp("elsewhere")))


@pytest.mark.parametrize("name", SAME_PREDICTIONS)
def test_the_predictions_are_the_sources(results, name):
    assert results.seen["compare", name] < 0.01
    assert results.transfers[name].warnings == []


def test_an_inserted_row_loses_nothing(results):
    transfer = results.transfers["before-sppf"]
    assert (transfer.arrived, transfer.total) == (499, 505)
    assert [row.source for row in transfer.rows] == [*range(9), None, *range(9, 24)]
    assert [row.index for row in transfer.rows if row.reordered] == [10]


def test_a_reordering_passes_through_concat_and_upsample(results):
    rows = results.transfers["through-concat"].rows
    assert {row.module for row in rows if row.reordered} == {"Conv", "C3k2", "Detect"}


def test_a_replaced_unit_gets_nothing_though_names_and_shapes_agree(results):
    row = results.transfers["cot"].rows[4]
    assert {name.split(".")[0] for name in row.arrived} == {"cv1", "cv2"}
    assert {name.split(".")[0] for name in row.new} == {"m"}
    assert results.seen["compare", "cot"] > 0.1  # so the comparison can see a change


def test_a_replaced_tail_keeps_the_rest_of_its_unit(results):
    row = results.transfers["tail"].rows[10]
    assert "m.0.attn.qkv.bn.running_var" in row.arrived
    assert all(name.startswith("m.0.ffn.") for name in row.new)


@pytest.mark.parametrize("key", SHARE_WITH_SPPF)
def test_a_block_that_is_modelled_on_sppf_gets_both_its_convs(results, key):
    row = results.transfers[key].rows[4]
    assert len(row.arrived) == 12 and {name.split(".")[0] for name in row.arrived} == {"cv1", "cv2"}
    assert all(name.startswith("gate.") for name in row.new)


@pytest.mark.parametrize("key", SHARE_NOTHING)
def test_another_block_in_the_place_of_sppf_gets_nothing_and_the_rest_gets_all(results, key):
    rows = results.transfers[key].rows
    assert not rows[4].arrived
    assert [row.index for row in rows if row.new] == [4]


def test_an_added_level_shifts_the_branches_of_the_head(results):
    rows = results.transfers["p2"].rows
    assert [row.source for row in rows[:16]] == list(range(16))
    assert [row.source for row in rows[22:]] == list(range(16, 23))
    assert {name.split(".")[1] for name in rows[-1].arrived if name.startswith("cv2")} == {"1", "2", "3"}


@pytest.mark.parametrize("name", LIKE_ULTRALYTICS)
def test_all_that_ultralytics_would_load_arrives(results, name):
    filled = results.seen["equal_to_source", name]
    assert len(filled) >= 48  # the backbone at least
    assert [tensor for tensor, equal in filled.items() if not equal] == []


def test_a_segmenter_gets_all_of_a_detector(results):
    assert results.transfers["to-segment"].arrived == len(results.seen["equal_to_source", "to-segment"]) == 499


@pytest.mark.parametrize("name", ["two-keypoints", "grey", "old"])
def test_a_model_gets_all_of_its_own_checkpoint_whatever_its_data_was(results, name):
    transfer = results.transfers[name]
    assert transfer.arrived == transfer.total == transfer.offered


@pytest.mark.parametrize(
    ("name", "task", "imgsz", "classes"),
    [
        ("old", "segment", 64, 2),
        ("to-newer-masks", "segment", 128, 2),
        ("to-segment", "segment", 640, 80),
        ("to-detect", "detect", 640, 2),
        ("to-classify", "classify", 640, 7),
        ("from-classify", "detect", 640, 2),
    ],
)
def test_the_task_is_the_models_own_and_another_tasks_settings_stay_behind(results, name, task, imgsz, classes):
    assert results.seen["describe", name] == {"task": task, "imgsz": imgsz, "classes": classes}


@pytest.mark.parametrize(
    ("name", "sources"),
    [("twice", [3, None, 4]), ("thrice", [3, 4, None, 5]), ("twice-apart", [None, 3, None, 4]), ("once", [3, 5])],
)
def test_of_identical_neighbours_the_first_are_paired(results, name, sources):
    assert [row.source for row in results.transfers[name].rows[3:-1]] == sources


@pytest.mark.parametrize(
    ("name", "index", "part"),
    [("adown", 5, ""), ("aifi", 5, ""), ("protos", -1, "proto."), ("between-trained-units", 3, "cv2.")],
)
def test_a_reader_that_cannot_be_adjusted_is_left_out(results, name, index, part):
    transfer = results.transfers[name]
    row = transfer.rows[index]
    assert [each for each in transfer.rows if each.left_out] == [row]
    assert all(tensor.startswith(part) for tensor in row.left_out)
    assert not any(tensor.startswith(part) for tensor in row.arrived)
    found = results.seen["found_in_source", name]
    assert "model.0.conv.weight" in found
    assert [each for each in found if each.startswith(f"model.{row.index}.{part}")] == []
    assert f"row {row.index} ({row.module})" in transfer.warnings[0] and "left out" in transfer.warnings[0]


def test_the_reader_of_new_shuffling_units_is_adjusted(results):
    row = results.transfers["cot-then-sa"].rows[3]
    assert row.reordered and not row.left_out
    assert {name.split(".")[0] for name in row.arrived} == {"cv1", "cv2"}


def test_the_known_part_of_a_changed_input_is_followed(results):
    row = results.transfers["rewired"].rows[-2]  # row 3 was the second half of its input, and is now the first
    assert row.reordered and row.other_input and not row.new


@pytest.mark.parametrize("name", ["world", "yoloe"])
def test_a_trainer_that_opens_the_yaml_again_finds_it_from_another_folder(results, name):
    assert results.seen["rebuild", name]
