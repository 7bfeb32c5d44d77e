"""Stored studies hold these hashes, so the recipes are spelt out here a second time."""

import struct
from hashlib import sha256
from types import SimpleNamespace

from tests.study.tiny import CONFIG
from yoloinject.probes.models import build
from yoloinject.probes.training.fingerprints import model_hashes, split_hashes


def hexed(text):
    return sha256(text.encode()).hexdigest()


def test_a_split_is_its_images_and_labels_wherever_they_lie(tmp_path):
    (tmp_path / "a.png").write_bytes(b"pixels")
    labels = [{"im_file": tmp_path / "a.png", "cls": [[1]], "bboxes": [[0.5, 0.5, 0.25, 0.25]], "segments": []}]
    image = sha256(b"pixels" + struct.pack("<5f", 1, 0.5, 0.5, 0.25, 0.25)).hexdigest()
    assert split_hashes(SimpleNamespace(labels=labels))["labelled_images"] == hexed(image)


def test_masks_and_the_settings_for_reading_labels_count_too(tmp_path):
    (tmp_path / "a.png").write_bytes(b"pixels")
    (tmp_path / "mask.png").write_bytes(b"mask")
    split = SimpleNamespace(labels=[{"im_file": tmp_path / "a.png", "mask_file": tmp_path / "mask.png"}])
    assert split_hashes(split)["extras"] == hexed(f"[null, null, null, null]\n{hexed('pixels')}{hexed('mask')}")
    split.data = {"flip_idx": [1, 0]}
    assert split_hashes(split)["extras"] == hexed(f"[[1, 0], null, null, null]\n{hexed('pixels')}{hexed('mask')}")


def test_a_parser_that_builds_the_same_shapes_in_another_way_is_noticed():
    stock, other = build(CONFIG), build(CONFIG)
    assert model_hashes(stock) == model_hashes(other)
    other.model[3].m[0].add = False
    assert model_hashes(stock)["layers"] == model_hashes(other)["layers"]
    assert model_hashes(stock)["structure"] != model_hashes(other)["structure"]
