"""A user's own fusions, in place of a Concat and in a neck."""

import ast
import shutil
from pathlib import Path

import pytest
import torch

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON
from tests.support.variants import variant as make
from yoloinject import Project, Refusal
from yoloinject.catalogue.manifest import Reads
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE

FILE = Path(__file__).parent / "files" / "fusions.py.txt"
NECK = """
up4: [B5, 1, nn.Upsample, [None, 2, nearest]]
P4: [[up4, B4], 1, Projected, [256]]
P3: [[B3, P4], 1, Enlarging, []]
middle: [[P3, P4, B5], 1, Three, []]
P5: [middle, 1, Conv, [512, 3, 2]]
"""


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fusions")
    package = copy_checkout(folder)
    return package, yoloinject("add", shutil.copy(FILE, folder / "joins.py"), "--target", package).stderr


@pytest.fixture
def write(added, tmp_path):
    def write(name, **changes):
        changes = changes if "neck" in changes else {"module": name, "replace": "concat", "verify": False, **changes}
        return Project(added[0]).yaml(base="yolo11n", output=tmp_path / f"yolo11n-{name}.yaml", **changes)

    return write


def built(package, variant, name):
    """Return the channels, the stride and the parameters of each row of this class."""
    config = load_model(Checkout(package), str(variant.path)).config
    [rows] = run_probe(MEASURE, {"configs": [config], "size": 64}, package, PYTHON)
    return [(row["shape"][0], row["stride"], row["parameters"]) for row in rows if row["name"] == name]


def test_a_trial_run_finds_which_maps_each_class_takes(added):
    package, said = added
    assert {name: row.reads for name, (_, row) in Checkout(package).injected_classes.items()} == {
        "Mix": Reads((1, 1), channels=(1, 1), names=("deep", "skip")),
        "Weighted": Reads((1, 1), any_number=True),
        "Product": Reads((1, 1), channels=(1, 1)),
        "Projected": Reads((1, 1), any_number=True),
        "ToFirst": Reads((1, 1), names=("own", "other")),
        "Squeezed": Reads((1, 1), any_number=True),
        "Split": Reads((1, 1), channels=(1, 1), names=("a", "b")),
        "Enlarging": Reads((1, 2), names=("fine", "coarse")),
        "Three": Reads((1, 2, 4), output_stride=2),
        "Careless": Reads((1, 1), channels=(1, 1), names=("deep", "skip")),
    }
    assert "does not use all of its 2 inputs" in said
    assert "Listed fails in training mode" in said and "is never trained" in said


def test_a_wrapper_guards_a_fusion_from_what_ultralytics_does_to_it(added):
    body, names = ast.parse(Checkout(added[0]).records["joins"].body).body, {"torch": torch, "nn": torch.nn}
    exec(compile(ast.Module([node for node in body if isinstance(node, ast.ClassDef)], []), "joins", "exec"), names)
    fusion, (deep, skip) = names["Careless"]([8, 8]), torch.randn(2, 1, 8, 3, 5).half()
    total, before = skip.float() + fusion.conv(deep.float()), skip.clone()
    fusion.relu.inplace = True
    assert torch.equal(fusion.half()([deep, skip]), (2 * total.relu() + total).half())
    fusion([deep.float(), same := skip.float()])
    assert torch.equal(same, before.float())
    assert [name for name, _ in fusion.named_parameters()] == ["conv.weight", "conv.bias"]
    assert "scale" in fusion.state_dict()


def test_each_constructor_gets_the_right_channels(added):
    body = Checkout(added[0]).records["joins"].body
    for call in (
        "(dim=input_channels[0], k=k)",
        "(n=len(input_channels))",
        "(inc=input_channels, ouc=ouc)",
        "(c1=input_channels[0], c2=input_channels[1])",
        "(c1=sum(input_channels), c2=c2)",
        "(dim=input_channels[0], parts=parts)",
    ):
        assert f"super().__init__{call}" in body


def test_unequal_channels_are_aligned_and_that_is_said(added, write):
    variant = write("Mix", set={"k": 3})
    # The Concats of YOLO11n join 256+128, 128+128, 64+128 and 128+256 channels.
    assert built(added[0], variant, "Mix") == [
        (c, s, 9 * c + 1) for c, s in ((128, 16), (128, 8), (128, 16), (256, 32))
    ]
    assert variant.path.read_text("utf-8").count(", 1, 1]]") == 3
    assert "`deep` is row 11 (nn.Upsample), with a new 1x1 Conv [512]" in variant.notes[0]
    assert "`skip` is row 6 (C3k2)" in variant.notes[0]


def test_the_names_of_the_inputs_decide_their_order(checkout):
    # Row 12 of YOLO11n joins the Upsample 11 and the skip 6. Row 18 joins the halving Conv 17 and the deeper skip 13.
    expected = {
        "skip, deep": ([6, 11], [13, 17]),
        "deep, skip": ([11, 6], [17, 13]),
        "x, x_up": ([6, 11], [13, 17]),
        "shallowMap, deepMap": ([6, 11], [17, 13]),
        "deep, other": ([11, 6], [13, 17]),
        "low, high": ([11, 6], [17, 13]),
        "skip1, skip2": ([11, 6], [17, 13]),
    }
    code = "class Join{0}(nn.Module):\n    def forward(self, {1}):\n        return torch.cat(({1}), 1)\n"
    Path("named.py").write_text("".join(code.format(*each) for each in enumerate(expected)))
    yoloinject("add", "named.py", "--no-verify")
    opened = Checkout(checkout)
    for number, (names, inputs) in enumerate(expected.items()):
        made = make(opened, "yolo11n", f"Join{number}", replace="12,18")
        rows = made.model.document.rows
        assert (rows[12].inputs, rows[18].inputs) == inputs, names
        assert rows[12].sources in ([-1, 6], [6, -1])
        assert sum("reverse the `from` list" in note for note in made.notes) == 1


def test_a_class_that_enlarges_a_map_itself_takes_the_place_of_the_upsample_too(added, write):
    variant = write("Enlarging")
    text = variant.path.read_text("utf-8")
    assert any("cannot be swapped" in note for note in variant.notes)
    assert "nn.Upsample" not in text and text.count("Concat") == 2
    assert load_model(Checkout(added[0]), str(variant.path)).document.rows[11].inputs == [6, 10]
    assert built(added[0], variant, "Enlarging") == [(384, 16, 0), (256, 8, 0)]


@pytest.mark.wide
@pytest.mark.parametrize(
    ("name", "settings", "channels"),
    [
        ("Weighted", {}, [384, 256, 192, 384]),
        ("Squeezed", {}, [384, 256, 192, 384]),
        ("Projected", {"ouc": 256}, [64] * 4),
        ("ToFirst", {}, [256, 128, 64, 128]),
        ("Split", {"parts": 4}, [128, 128, 128, 256]),
    ],
)
def test_the_parser_knows_the_channels_of_each_output(added, write, name, settings, channels):
    assert [row[0] for row in built(added[0], write(name, set=settings), name)] == channels


def test_a_class_for_three_maps_cannot_replace_a_concat_of_two(write):
    with pytest.raises(Refusal, match="has 2 inputs, and Three takes 3"):
        write("Three")


def test_a_neck_template_may_use_them(added, write, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "manifest.toml").write_text('title = "Mine"\nsummary = "Mine."', "utf-8")
    (tmp_path / "mine" / "neck.yaml.jinja").write_text(NECK, "utf-8")
    variant = write("neck", neck=str(tmp_path / "mine"))
    assert built(added[0], variant, "Three") == [((128 + 64) + 64 + 256, 16, 0)]


def test_an_injected_copy_is_not_wrapped_again(added, checkout):
    sent = Checkout(added[0]).records["joins"]
    yoloinject("add", sent.path, "--key", "joins", "--no-verify")
    received = Checkout(checkout).records["joins"]
    assert received.body.count("class _Mix(") == 1
    assert set(sent.classes) <= set(received.classes)


def test_a_wrapper_never_takes_the_name_of_another_class(checkout):
    Path("mine.py").write_text("class _Mix(nn.Module): ...\n" + FILE.read_text("utf-8"), "utf-8")
    assert "mine.py:1: Mix needs a wrapper" in refusal("add", "mine.py", "--dry-run")


def test_a_dry_run_only_proposes_and_remove_restores_the_checkout(checkout):
    original, file = snapshot(checkout), shutil.copy(FILE, "joins.py")
    assert "must still confirm which channels" in yoloinject("add", file, "--dry-run").stderr
    yoloinject("add", file, "--no-verify", "--set", "parts=2")
    assert "(self, input_channels, parts=2)" in Checkout(checkout).records["joins"].body
    yoloinject("status")
    yoloinject("remove", "joins")
    assert snapshot(checkout) == original
