"""Stored studies hold these hashes, so the recipes are spelt out here a second time."""

import struct
from hashlib import sha256
from types import SimpleNamespace

from yoloinject.probes.training.fingerprints import images_and_labels, training_code


def hexed(text):
    return sha256(text.encode()).hexdigest()


def test_the_training_code_is_all_but_nn_whatever_its_line_ends(tmp_path):
    (tmp_path / "nn").mkdir()
    (tmp_path / "nn" / "tasks.py").write_bytes(b"edited = True\n")
    (tmp_path / "loss.py").write_bytes(b"gain = 1\r\n")
    assert training_code(tmp_path) == hexed(hexed("loss.py\ngain = 1\n"))


def test_a_split_is_its_images_and_labels_wherever_they_lie(tmp_path):
    (tmp_path / "a.png").write_bytes(b"pixels")
    labels = [{"im_file": tmp_path / "a.png", "cls": [[1]], "bboxes": [[0.5, 0.5, 0.25, 0.25]], "segments": []}]
    image = sha256(b"pixels" + struct.pack("<5f", 1, 0.5, 0.5, 0.25, 0.25)).hexdigest()
    assert images_and_labels(SimpleNamespace(labels=labels)) == hexed(image)
