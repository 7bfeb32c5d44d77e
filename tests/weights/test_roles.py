"""Whose values does each weight hold, after a change of levels, neck, backbone or head?

The models are YOLOv8 with 32 channels in every row. So every shape fits every row, and only the roles can decide.
"""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.variants import PYTHON
from tests.weights.child import in_checkout
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request
from yoloinject.weights.transfer import Job, transfer_weights

# Each model's head, and its changes. The first ones also serve as sources.
MODELS = {
    "stock": ("Detect", {}),
    "P2-P5": ("Detect", {"levels": "P2-P5"}),
    "segment": ("Segment", {}),
    "lscd": ("Detect", {"head": "lscd"}),
    "dyhead": ("Detect", {"head": "dyhead"}),
    "rtdetr": ("Detect", {"head": "rtdetr"}),
    "timm": ("Detect", {"backbone": "test_efficientnet"}),
    "P2-P4": ("Detect", {"levels": "P2-P4"}),
    "trimmed": ("Detect", {"levels": "P2-P4", "trim_backbone": True}),
    "P3-P6": ("Detect", {"levels": "P3-P6"}),
    "P4-P5": ("Detect", {"levels": "P4-P5"}),
    **{neck: ("Detect", {"neck": neck}) for neck in ("bifpn", "ccfm", "hsfpn", "asf", "gfpn", "afpn", "slim")},
    "efficient": ("Detect", {"head": "efficient"}),
    "obb": ("OBB", {}),
    "segment P2": ("Segment", {"levels": "P2-P5"}),
    "lscd P2": ("Detect", {"levels": "P2-P4", "head": "lscd"}),
    "dyhead P2": ("Detect", {"levels": "P2-P5", "head": "dyhead"}),
    "rtdetr P2": ("Detect", {"levels": "P2-P4", "head": "rtdetr"}),
    "timm P2": ("Detect", {"levels": "P2-P5", "backbone": "test_efficientnet"}),
    "other timm": ("Detect", {"backbone": "test_efficientnet_gn"}),
    "everything": ("Detect", {"levels": "P2-P4", "neck": "hsfpn", "backbone": "test_efficientnet", "head": "lscd"}),
}


def same(*rows):
    return {row: row for row in rows}


# YOLOv8's neck: 12 and 15 are the top-down blocks at P4 and P3; 16 and 18 go up to P4, and 19 and 21 to P5.
BACKBONE, NECK = same(*range(10)), same(12, 15, 16, 18, 19, 21)
P2_NECK = {12: 12, 15: 15, 22: 16, 24: 18}
KEPT, SHIFTED = same(0, 1, 2), {1: 0, 2: 1}

# For a source and a model: the source's row for each row that gets anything, and the same for the box branches.
ROLES = {
    ("stock", "P2-P4"): (BACKBONE | P2_NECK, SHIFTED),
    ("stock", "trimmed"): (same(*range(7)) | {10: 15, 17: 16, 19: 18}, SHIFTED),
    ("stock", "P3-P6"): (same(*range(9)) | {17: 12, 20: 15, 21: 16, 23: 18, 24: 19, 26: 21}, KEPT),
    ("stock", "P4-P5"): (BACKBONE | NECK, {0: 1, 1: 2}),
    ("P2-P5", "stock"): (BACKBONE | {12: 12, 15: 15, 16: 22, 18: 24, 19: 25, 21: 27}, {0: 1, 1: 2, 2: 3}),
    ("stock", "bifpn"): (BACKBONE | {15: 12, 18: 15, 19: 16, 21: 18, 22: 19, 24: 21}, KEPT),
    ("stock", "ccfm"): (BACKBONE | {14: 12, 19: 15, 20: 16, 22: 18, 23: 19, 25: 21}, KEPT),
    ("stock", "hsfpn"): (BACKBONE | {15: 12, 19: 15}, KEPT),
    ("stock", "asf"): (BACKBONE | {13: 12, 17: 15, 18: 16, 20: 18, 21: 19, 23: 21}, KEPT),
    ("stock", "gfpn"): (BACKBONE | {16: 12, 19: 15, 20: 16, 22: 18, 24: 19, 26: 21}, KEPT),
    ("stock", "afpn"): (BACKBONE, KEPT),
    ("stock", "slim"): (BACKBONE, KEPT),
    ("stock", "timm"): ({row - 5: row for row in NECK}, KEPT),  # SPPF takes its hidden channels from its input
    ("stock", "dyhead"): (BACKBONE | NECK, KEPT),
    ("stock", "lscd"): (BACKBONE | NECK, {}),
    ("stock", "everything"): ({10: 12, 14: 15}, {}),
    ("lscd", "efficient"): (BACKBONE | NECK, {}),
    ("lscd", "lscd P2"): (BACKBONE | P2_NECK, {0: 0}),  # the one convolution that all levels share
    ("rtdetr", "rtdetr P2"): (BACKBONE | P2_NECK, {}),
    ("segment", "obb"): (BACKBONE | NECK, KEPT),
    ("segment", "segment P2"): (BACKBONE | P2_NECK | {25: 19, 27: 21}, KEPT),  # it reads P2 last
    ("dyhead", "dyhead P2"): (
        BACKBONE | P2_NECK | {25: 19, 27: 21, 29: 22, 30: 23, 31: 24, 32: 25, 33: 26},
        SHIFTED | {3: 2},
    ),
    ("timm", "timm P2"): ({0: 0, 5: 4, 8: 7, 11: 10, 18: 11, 20: 13, 21: 14, 23: 16}, SHIFTED | {3: 2}),
    ("timm", "other timm"): (same(4, 7, 10, 11, 13, 14, 16), KEPT),
}


def write_model(checkout, name):
    head, changes = MODELS[name]
    arguments = {"Detect": "[nc]", "Segment": "[nc, 32, 128]", "OBB": "[nc, 1]"}[head]
    text = load_model(checkout, "yolov8n").document.text.replace("Detect, [nc]", f"{head}, {arguments}")
    text = re.sub(r"\bn: \[.*?]", "n: [0.33, 0.5, 64]", text).replace("nc: 80", "nc: 2")
    path = Path(f"{name.replace(' ', '-')}.yaml")
    Path(f"{head}-base.yaml").write_text(text, encoding="utf-8")
    made = make_variant(checkout, Request(f"{head}-base.yaml", **changes), PYTHON) if changes else None
    path.write_bytes(made.data if made else text.encode())
    return load_model(checkout, str(path))


@pytest.fixture(scope="module")
def results(stocked, tmp_path_factory):
    checkout, folder = Checkout(stocked), tmp_path_factory.mktemp("roles")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        models = {name: write_model(checkout, name) for name in MODELS}
        sources = {source: folder / f"{source}.pt" for source, _ in ROLES}
        in_checkout(stocked, {name: ("make", folder / f"{name}.yaml", path) for name, path in sources.items()})
        jobs = {case: Job(models[case[1]], sources[case[0]], folder / f"{'-to-'.join(case)}.pt") for case in ROLES}
        transfers = dict(zip(ROLES, transfer_weights(checkout, list(jobs.values()), PYTHON), strict=True))
    origins = in_checkout(stocked, {case: ("origins", job.source, job.output) for case, job in jobs.items()})
    return SimpleNamespace(transfers=transfers, origins=origins)


def in_head(results, case):
    """Return the origins of the head's weights, both by their names within the head."""
    prefix = f"model.{results.transfers[case].rows[-1].index}."
    origins = results.origins[case].items()
    return {mine.removeprefix(prefix): its.split(".", 2)[2] for mine, its in origins if mine.startswith(prefix)}


def numbers(origins, prefix):
    """Return the pairs of numbers that follow a prefix in our names and in the source's."""
    pairs = [(mine, its) for mine, its in origins.items() if mine.startswith(prefix)]
    return {tuple(int(name.removeprefix(prefix).split(".")[0]) for name in pair) for pair in pairs}


@pytest.mark.parametrize("case", ROLES, ids=" to ".join)
def test_each_weight_comes_from_the_row_and_the_level_in_its_own_role(results, case):
    rows, levels = ROLES[case]
    head = results.transfers[case].rows[-1].index
    assert {pair for pair in numbers(results.origins[case], "model.") if pair[0] != head} == set(rows.items())
    for branches in ("cv2.", "cv3."):
        assert numbers(in_head(results, case), branches) == set(levels.items())
    assert not any(row.left_out for row in results.transfers[case].rows)


@pytest.mark.parametrize("name", ["P2-P4", "trimmed", "P3-P6", "P4-P5", "ccfm", "dyhead", "lscd"])
def test_an_unchanged_row_arrives_whole(results, name):
    rows = results.transfers["stock", name].rows
    assert [index for index in ROLES["stock", name][0] if rows[index].new] == []


def test_masks_give_nothing_to_angles_and_keep_their_prototypes_beside_p2(results):
    assert not numbers(in_head(results, ("segment", "obb")), "cv4.")
    head = in_head(results, ("segment", "segment P2"))
    assert numbers(head, "cv4.") == set(KEPT.items())
    assert head["proto.cv1.conv.weight"] == "proto.cv1.conv.weight"


def test_a_tower_keeps_its_shared_layers_and_each_level_s_own(results):
    head = in_head(results, ("lscd", "lscd P2"))
    assert (numbers(head, "tower.entries."), numbers(head, "tower.shared.")) == ({(1, 0), (2, 1)}, {(0, 0), (1, 1)})


def test_a_decoder_keeps_all_but_what_it_learnt_for_each_level_s_place(results):
    head = in_head(results, ("rtdetr", "rtdetr P2"))
    assert numbers(head, "input_proj.") == set(SHIFTED.items())
    assert numbers(head, "dec_bbox_head.") == {(layer, layer) for layer in range(6)}
    assert not [name for name in head if "sampling_offsets" in name or "attention_weights" in name]


def test_the_base_s_own_weights_raise_no_alarm_though_few_have_a_place(results):
    transfer = results.transfers["stock", "everything"]
    assert transfer.arrived < transfer.offered / 2
    assert transfer.warnings == []


def test_the_same_backbone_is_no_other_input(results):
    assert not results.transfers["timm", "timm P2"].rows[5].other_input
    assert results.transfers["stock", "timm"].rows[7].other_input
