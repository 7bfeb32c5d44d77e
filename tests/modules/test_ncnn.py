"""Convert each entry with pnnx, as ultralytics does, and run it in NCNN. pnnx reports success on a wrong model too."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pnnx
import pytest
import torch
from torch import nn

from tests.modules.side_by_side import SideBySide
from tests.modules.support import ROWS, error, extremes, host_variants
from tests.support.subjects import build, noise, parameters, tensors
from tests.support.wide import wide
from yoloinject.catalogue.entries import find_entry

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.:FutureWarning")

KEYS = [key for key in dict(ROWS) if key != "aifi"]
# What a row can pass that changes the graph, though it is no option of the manifest.
ROW_ARGUMENTS = {
    "ASFF": [{"level": 0}, {"level": 2}],
    "CARAFE": [{"scale": 3}],
    "DCNv2": [{"s": 1}],
    "DySample": [{"scale": 3}],
    "ODConv": [{"g": 4}, {"k": 1, "s": 1}],
    "RFAConv": [{"s": 1}],
    "WTConv2d": [{"stride": 2}],
}


def wrong_in_ncnn(cases, folder):
    """Return the error of each case, given as name: (layer, input), whose output differs in NCNN."""
    model = SideBySide(cases.values()).eval().requires_grad_(False)
    traced_on = [each for _, x in cases.values() for each in tensors(x)]
    torch.jit.trace(model, tuple(traced_on), check_trace=False).save(folder / "model.pt")
    shapes = ",".join(str(list(each.shape)).replace(" ", "") for each in traced_on)
    run(folder, pnnx.EXEC_PATH, "model.pt", f"inputshape={shapes}", "fp16=0")

    inputs = [2 * torch.randn_like(each) for each in traced_on]
    np.savez(folder / "inputs.npz", **{f"in{i}": each[0].numpy() for i, each in enumerate(inputs)})
    run(folder, sys.executable, Path(__file__).with_name("run_ncnn.py"))
    outputs = np.load(folder / "outputs.npz")
    errors = [error(torch.tensor(outputs[f"out{i}"]), y[0]) for i, y in enumerate(model(*inputs))]
    return {name: each for name, each in zip(cases, errors, strict=True) if not each < 1e-4}


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300)
    assert result.returncode == 0, result.stderr[-2000:]


GROUPS = [KEYS[start : start + 4] for start in range(0, len(KEYS), 4)]


@pytest.mark.parametrize(
    "keys", [keys if {"ema", "sa", "spd"} & set(keys) else wide(keys) for keys in GROUPS], ids="+".join
)
def test_every_class_and_a_host(keys, injected, tmp_path, pytestconfig):
    cases = {}
    for key in keys:
        cases |= cases_of(find_entry(key), injected, wide=pytestconfig.getoption("wide"))
    assert wrong_in_ncnn(cases, tmp_path) == {}


def test_aifi_is_off_as_its_manifest_states(injected, tmp_path):
    wrong = wrong_in_ncnn(cases_of(find_entry("aifi"), injected, wide=False), tmp_path)
    assert 0.005 < wrong["AIFI on 6x10"] < 0.05


def cases_of(entry, injected, *, wide):
    cases = {}
    for row in entry.manifest.placed:
        cases[f"{row.name} on 6x10"] = build(entry.key, row, 64), noise(row, 1, 64, 6, 10)
        if wide:
            cases[f"{row.name} on 1x1"] = build(entry.key, row, 24), noise(row, 1, 24, 1, 1)
        for options in [*ROW_ARGUMENTS.get(row.name, []), *(option_extremes(entry, row) if wide else [])]:
            cases[f"{row.name} with {options}"] = build(entry.key, row, 16, **options), noise(row, 1, 16, 7, 5)
    for hosting in entry.manifest.hosting:
        host = hosting.host_names[0]
        for i, (block, c1, _) in enumerate(host_variants(injected[entry.key], entry, hosting, host)):
            cases[f"{entry.key} {hosting.form} in {host}, form {i}"] = block, torch.randn(1, c1, 5, 6)
    return cases


def option_extremes(entry, row):
    for name, option in entry.manifest.options.items():
        if parameter := parameters(entry.key, row).get(name):
            yield from ({name: value} for value in extremes(entry.key, row, name, option) if value != parameter.default)


def test_a_layer_that_ncnn_gets_wrong_is_noticed(tmp_path):
    class GroupsAsImages(nn.Module):
        def forward(self, x):
            return x.reshape(-1, 4, *x.shape[2:]).softmax(1).reshape(x.shape) * torch.stack((x, x)).mean(0)

    x = torch.randn(1, 16, 5, 6)
    assert list(wrong_in_ncnn({"right": (nn.SiLU(), x), "wrong": (GroupsAsImages(), x)}, tmp_path)) == ["wrong"]
