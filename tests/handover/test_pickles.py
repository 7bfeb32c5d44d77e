import collections
import os
import pickle
import zipfile
from pathlib import Path

import pytest
import torch

from yoloinject.errors import Refusal
from yoloinject.handover.pickles import MAX_BYTES, Name, items_of, read_checkpoint


def archive(path, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("best/data.pkl", data)
    return path


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_values_and_names_are_those_that_were_saved(tmp_path, protocol):
    layer = torch.nn.Sequential(collections.OrderedDict(fc=torch.nn.Linear(2, 3), act=torch.nn.ReLU()))
    layer.yaml = {"nc": 80, "名字": None, "rows": [[-1, 1, "Conv", [0.5, True, {"then": "ema"}]]] * 2, "big": 2**70}
    torch.save({"model": layer, "epoch": -1}, tmp_path / "best.pt", pickle_protocol=protocol)
    root = read_checkpoint(tmp_path / "best.pt").root
    state = root["model"].state
    assert root["epoch"] == -1 and state["yaml"] == layer.yaml
    assert {name: each.of for name, each in items_of(state["_modules"]).items()} == {
        "fc": Name("torch.nn.modules.linear", "Linear"),
        "act": Name("torch.nn.modules.activation", "ReLU"),
    }


def test_nothing_that_a_file_names_is_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    contents = read_checkpoint(archive(tmp_path / "best.pt", pickle.dumps(Trap())))
    assert [name.name for name in contents.names] == ["mkdir"]
    assert not (tmp_path / "ran").exists()


def test_a_damaged_or_huge_file_is_refused(tmp_path):
    whole = pickle.dumps({"a": [1, 2, {"b": Path("c")}]}, protocol=2)
    for length in range(len(whole)):
        with pytest.raises(Refusal, match="not a complete PyTorch checkpoint"):
            read_checkpoint(archive(tmp_path / "cut.pt", whole[:length]))
    (tmp_path / "pointer.pt").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(Refusal, match="not a complete PyTorch checkpoint"):
        read_checkpoint(tmp_path / "pointer.pt")
    with pytest.raises(Refusal, match="more than"):
        read_checkpoint(archive(tmp_path / "huge.pt", b"N" * (MAX_BYTES + 1)))
