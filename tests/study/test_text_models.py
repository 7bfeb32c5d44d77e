"""YOLO-World and YOLOE, whose trainers open the model's yaml again by its name."""

import os
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from tests.study.tiny import ARGUMENTS, TINY
from yoloinject import Project

HEAD = "[[3, 5], 1, Detect, [nc]]"
# The real text encoder is a download of 340 MB.
CLIP = """\
import torch

class Encoder(torch.nn.Module):
    def encode_text(self, tokens):
        return torch.sin(tokens[:, :1] * torch.arange(1, 513))

def load(*_, **__):
    return Encoder(), None

def tokenize(texts, **_):
    return torch.tensor([[sum(text.encode()) + 1] for text in texts])
"""


@pytest.mark.wide
def test_both_are_trained_and_scored(checkout, dataset, monkeypatch):
    Path("clip.py").write_text(CLIP, encoding="ascii")
    monkeypatch.setenv("PYTHONPATH", f"{Path.cwd()}{os.pathsep}{os.environ['PYTHONPATH']}")
    heads = {"yolo11s-world": "WorldDetect", "yoloe-11s-tiny": "YOLOEDetect"}
    for name, head in heads.items():
        text = "text_model: clip:ViT-B/32\n" + TINY.replace(HEAD, f"[[3, 4, 5], 1, {head}, [nc, 512, True]]")
        Path(f"{name}.yaml").write_text(text, encoding="ascii")

    arguments = {**ARGUMENTS, "epochs": 1, "seeds": 1, "device": "cpu"}
    with patch("yoloinject.study.run.precheck", return_value={}):  # to save time
        files = [f"{name}.yaml" for name in heads]
        result = Project(checkout).compare(*files, data=dataset, **arguments)

    assert not result.summary.failures
    assert all(each.scores and each.cost for each in result.summary.results)
    for name, head in heads.items():
        model = torch.load(f"study/runs/{name}/seed-0/weights/best.pt", weights_only=False)["model"]
        assert type(model.model[-1]).__name__ == head
        assert model.model[4].conv.out_channels == 32  # scale s
        assert Path(model.yaml["yaml_file"]).read_bytes() == Path(f"{name}.yaml").read_bytes()
