"""All the transfers share one child process, as do the making of their sources and the comparing of predictions."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from yoloinject.checkout.checkout import Checkout
from yoloinject.interpreter import environment
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import Request, make_variant
from yoloinject.weights.transfer import Job, transfer_weights

PYTHON = Path(sys.executable)
SCRIPT = Path(__file__).with_name("checkpoints.py")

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

# Each case: its source, and the base, module, --replace, --insert and settings of its variant.
SAME_PREDICTIONS = {
    "before-sppf": ("yolo11n", "yolo11n", "sa", (), ("before:SPPF",)),
    "through-concat": ("yolo11n", "yolo11n", "sa", (), ("after:P3,P4,C2PSA", "before:Detect")),
    "in-hosts": ("yolo11n", "yolo11n", "sa", ("all",), ()),
    "in-units": ("yolo11n", "yolo11n", "sa", ("all",), (), {"where": "unit"}),
    "readers": ("readers", "readers", "sa", (), ("after:4",)),
    "other-units": ("readers", "readers", "sa", ("9,10,11",), (), {"where": "unit"}),
    "from-a-variant": ("yolo11n-sa", "yolo11n-sa", "sa", ("P3",), ()),
}
OTHERS = {
    "cot": ("yolo11n", "yolo11n", "cot", ("P3",), ()),
    "cot-then-sa": ("yolo11n", "yolo11n", "cot", ("P3",), (), {"then": "sa"}),
    "tail": ("yolo11n", "yolo11n", "cra", ("C2PSA",), ()),
    "adown": ("adown", "adown", "sa", (), ("after:4",)),
}
BY_NAME = {
    "identity": ("yolo11n", "yolo11n-identity"),
    "back-to-stock": ("yolo11n-sa", "yolo11n"),
    "swapped-concat": ("yolo11n", "yolo11n-swapped"),
    "three-classes": ("yolo11n", "yolo11n-three"),
    "fine-tuned": ("fine-tuned", "yolo11n-identity"),
    "p2": ("yolov8n", "yolov8n-p2"),
}


def in_checkout(package, function, jobs):
    command = [PYTHON, SCRIPT, function, json.dumps(jobs)]
    result = subprocess.run(command, cwd=package.parent, env=environment(package), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def write_yamls(checkout):
    stock = (checkout.package / "cfg/models/11/yolo11.yaml").read_text(encoding="utf-8")
    identity = stock
    for old, new in (IDENTITY, *RENUMBER):
        identity = identity.replace(old, new)
    texts = {
        "readers": READERS,
        "adown": READERS.replace("DWConv, [64, 3, 2]", "ADown, [64]"),
        "yolo11n-identity": identity,
        "yolo11n-swapped": stock.replace("[-1, 6]", "[6, -1]"),
        "yolo11n-three": stock.replace("nc: 80", "nc: 3"),
        "yolo11n-sa": make_variant(
            checkout, Request("yolo11n", ("sa",), ("P4",), ("before:SPPF",)), PYTHON
        ).data.decode(),
    }
    for name, text in texts.items():
        Path(f"{name}.yaml").write_text(text, encoding="utf-8")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Return each case's transfer, and for those that can be compared, how far its predictions have moved."""
    folder = tmp_path_factory.mktemp("权重")
    package = copy_checkout(folder)
    yoloinject("add", "sa", "cot", "cra", "--prefix", "My", "--target", package, "--no-verify")
    checkout = Checkout(package)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_yamls(checkout)
        cases = {name: (source, load_model(checkout, model)) for name, (source, model) in BY_NAME.items()}
        for name, (source, base, module, *rest) in (SAME_PREDICTIONS | OTHERS).items():
            cases[name] = source, make_variant(checkout, Request(base, (module,), *rest), PYTHON).model
    sources = [[f"{name}.yaml", f"{name}.pt"] for name in ("yolo11n", "yolov8n", "yolo11n-sa", "readers", "adown")]
    in_checkout(package, "make", [*sources, ["yolo11n.yaml", "fine-tuned.pt", "fine-tuned"]])
    jobs = [Job(model, folder / f"{source}.pt", folder / f"out-{name}.pt") for name, (source, model) in cases.items()]
    transfers = dict(zip(cases, transfer_weights(checkout, jobs, PYTHON), strict=True))
    pairs = {name: [str(job.source), str(job.output)] for name, job in zip(cases, jobs, strict=True) if name != "p2"}
    return transfers, dict(zip(pairs, in_checkout(package, "compare", list(pairs.values())), strict=True))


@pytest.mark.parametrize("name", [*SAME_PREDICTIONS, *(name for name in BY_NAME if name != "p2")])
def test_the_predictions_are_the_sources(results, name):
    transfers, distances = results
    assert distances[name] < 0.01
    assert [row.fault for row in transfers[name].rows if row.fault] == []


def test_an_inserted_row_loses_nothing(results):
    transfer = results[0]["before-sppf"]
    assert (transfer.arrived, transfer.total) == (499, 505)
    assert [row.source for row in transfer.rows] == [*range(9), None, *range(9, 24)]
    assert [row.index for row in transfer.rows if row.reordered] == [10]


def test_a_reordering_passes_through_concat_and_upsample(results):
    rows = results[0]["through-concat"].rows
    assert {row.module for row in rows if row.reordered} == {"Conv", "C3k2", "Detect"}


def test_a_replaced_unit_gets_nothing_though_names_and_shapes_agree(results):
    transfers, distances = results
    row = transfers["cot"].rows[4]
    assert {name.split(".")[0] for name in row.arrived} == {"cv1", "cv2"}
    assert {name.split(".")[0] for name in row.new} == {"m"}
    assert distances["cot"] > 0.1  # so the comparison can see a change


def test_a_replaced_tail_keeps_the_rest_of_its_unit(results):
    row = results[0]["tail"].rows[10]
    assert "m.0.attn.qkv.bn.running_var" in row.arrived
    assert all(name.startswith("m.0.ffn.") for name in row.new)


@pytest.mark.parametrize(("name", "index"), [("adown", 6), ("cot-then-sa", 4)])
def test_a_reader_that_cannot_be_adjusted_is_reported(results, name, index):
    assert [row.index for row in results[0][name].rows if row.fault] == [index]


def test_an_added_level_shifts_the_branches_of_the_head(results):
    rows = results[0]["p2"].rows
    assert [row.source for row in rows[:16]] == list(range(16))
    assert [row.source for row in rows[22:]] == list(range(16, 23))
    assert {name.split(".")[1] for name in rows[-1].arrived if name.startswith("cv2")} == {"1", "2", "3"}
