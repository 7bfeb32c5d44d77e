"""What a user's class is, is found by running it. Each class here would fool a guess from its parameters' names."""

import ast
import json
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from tests.support.variants import build_beside_bases, changed, differences, variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.user_modules.words import OwnOptions, entry_for


def module(name, parameters, parts, result="self.op(x)", inputs="x"):
    return (
        f"class {name}(nn.Module):\n    def __init__(self, {parameters}):\n        super().__init__()\n"
        f"        {parts}\n    def forward(self, {inputs}):\n        return {result}\n"
    )


# Each with its kind, and the call that is right for it.
WORKING = {
    "Shrink": ("down", "ch, per=8", "self.op = nn.Conv2d(ch, ch, 3, 2, 1, groups=ch // per)"),
    "Odd": ("layer", "in_places, by=4", "self.op = nn.Conv2d(in_places, in_places, 1)"),
    "Unnamed": ("conv", "a, b", "self.op = nn.Conv2d(a, b, 1)"),
    "Late": ("conv", "k=3, *, cin=8, cout=8", "self.op = nn.Conv2d(cin, cout, k, 1, k // 2)"),
    "Parts": ("layer", "parts=8", "self.parts = parts", "x.reshape(len(x), self.parts, -1).softmax(2).view_as(x)"),
    "Axis": ("layer", "dim=1", "self.op = nn.Softmax(dim)"),
    "Ignores": ("conv", "c1, c2", "self.op = nn.Conv2d(c1, c1, 1)"),
    "Twice": (
        "conv",
        "c1, c2, stride=1",
        "self.op = nn.Sequential(nn.Conv2d(c1, c2, 1, stride), nn.Conv2d(c2, c2, 1, stride))",
    ),
    "Kernel": ("conv", "c1, c2, kernel_size, stride=1", "self.op = Conv(c1, c2, kernel_size, stride)"),
    "Heads": ("layer", "dim, heads", "self.op = nn.Conv2d(dim, dim, 1, groups=heads)"),
    "Patch": ("layer", "c1", "self.op = nn.Conv2d(c1, c1, 7, 7)", "x * self.op(x).mean((2, 3), keepdim=True)"),
    "Windows": ("layer", "c1", "self.op = nn.Sequential(nn.PixelUnshuffle(2), nn.PixelShuffle(2))"),
    "Tokens": ("layer", "d_model", "self.op = nn.Linear(d_model, d_model)", "x * self.op(x).softmax(1)"),
    "Last": ("layer", "dim", "self.op = nn.Linear(dim, dim)", "x * self.op(x).mean((1, 2), keepdim=True)"),
    "First": ("layer", "dim", "self.op = nn.MultiheadAttention(dim, 2)", "self.op(x, x, x)[0]"),
    "Sized": ("layer", "dim", "self.op = nn.Linear(dim, dim)", "self.op(x).view(len(x), H * W, -1)", "x, H, W"),
    "InPlace": ("layer", "c1", "self.op = nn.ReLU(inplace=True)"),
    "Image": ("layer", "gain=1.0", "self.op = nn.Conv2d(3, 3, 1)"),
    "Dehaze": ("layer", "in_channels=3, out_channels=3", "self.op = nn.Conv2d(in_channels, out_channels, 1)"),
    "Grid": ("layer", "dim, q_size", "self.rows, self.columns = q_size", "x * self.rows"),
    "Grow": ("up", "c1, c2", "self.op = nn.ConvTranspose2d(c1, c2, 2, 2)"),
    "Pools": ("sppf", "c1, c2", "self.op = nn.Sequential(nn.MaxPool2d(5, 1, 2), Conv(c1, c2))"),
    "Stack": ("block", "c1, c2, n=1", "self.op = nn.Sequential(Conv(c1, c2), *(Conv(c2, c2) for _ in range(n)))"),
    "Stage": ("block", "c1, c2, num_blocks=1, add_identity=False", "self.op = Conv(c1, c2)"),
    "Mmdet": ("block", "c1, c2, expand_ratio=0.5, num_blocks=1", "self.op = Conv(c1, c2)"),
    "Edges": ("layer", "c1", "self.op = nn.Conv2d(c1, c1, 1); self.op.weight.requires_grad = False"),
    "Floats": ("layer", "c1", "self.op = nn.Conv2d(c1, c1, 1)", "self.op(x.float())"),
    "Rectified": ("layer", "c1", "self.op = nn.ReLU()", "self.op(x) + x"),
    "Clamped": ("layer", "c1", "self.op = nn.Sequential(nn.Sigmoid(), nn.ReLU6())"),
    "Dropped": ("layer", "c1", "self.op = nn.Sequential(Conv(c1, c1), nn.ReLU(), nn.Dropout())"),
    "Spectrum": ("layer", "gain=2", "self.gain = gain", "torch.fft.fft2(x).real * self.gain"),
}
FAILING = {
    "Square": ("images of many sizes", "c1", "pass", "x + x.transpose(2, 3)"),
    "Fixed": ("With 256, it fails", "c1", "self.op = nn.Conv2d(128, 128, 1)"),
    "Pooled": ("into [1, 128, 1, 1]", "c1", "self.op = nn.AdaptiveAvgPool2d(1)"),
    "Huge": ("parameters", "c1", "self.op = nn.Conv2d(c1, c1, c1)"),
    "Backward": ("fails in training mode", "c1", "pass", "x.sigmoid().mul_(2)"),
    "Factor": ("`self.f`, which parse_model overwrites", "c1, f=2", "self.f = f", "x * self.f"),
    "Pair": ("gives a tuple", "c1", "pass", "x, x.mean()"),
    "Lambda": ("In place of a lambda", "c1", "self.op = lambda x: x + 1"),
    "Listed": ("is never trained", "c1", "self.ops = [nn.Conv2d(c1, c1, 1)]", "self.ops[0](x)"),
    "Fresh": ("is never trained", "c1", "pass", "nn.Conv2d(x.shape[1], x.shape[1], 1)(x)"),
    "Keeps": ("`.detach()`", "c1", "self.seen = []", "self.seen.append(x * 2) or x"),
    "Norm": ("fails after fuse()", "c1", "self.op = Conv(c1, c1)", "self.op(x) * self.op.bn.weight.mean()"),
    "Triple": ("a 1x1 Conv that gives `ouc` channels", "inc, ouc", "self.op = nn.Conv2d(inc, 3 * ouc, 1)"),
}
ALL = {name: module(name, *case[1:]) for name, case in (WORKING | FAILING).items()}
STOCK_DOWN = "class Clipped(ADown):\n    def forward(self, x):\n        return super().forward(x).clamp(max=6)\n"


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    """One trial run of all the classes: the rows by name, the injected copy, and what `add` would say."""
    folder = tmp_path_factory.mktemp("tried")
    (folder / "zoo.py").write_text("".join(ALL.values()) + STOCK_DOWN)
    checkout = Checkout(copy_checkout(folder))
    with mock.patch("yoloinject.user_modules.kinds.rows.MOST_CLASSES", len(ALL) + 1):
        entry, said = entry_for(str(folder / "zoo.py"), checkout, Path(sys.executable), OwnOptions(), run=True)
    return {row.name: row for row in entry.manifest.classes}, entry.code, said


def test_each_class_gets_the_kind_that_it_behaves_as(tried):
    expected = {name: case[0] for name, case in WORKING.items()} | {"Clipped": "down"}
    assert {name: row.slot for name, row in tried[0].items()} == expected


@pytest.mark.parametrize("name", FAILING)
def test_a_class_that_fails_is_named_with_the_reason(tried, name):
    [line] = [line for line in tried[2].splitlines() if line.startswith(f"  {name} is left out")]
    assert FAILING[name][0] in line and "zoo.py:" in line.partition(f"{name}(")[0]


def test_an_error_has_the_line_in_the_user_s_file(tried):
    line = "".join(ALL.values()).splitlines().index("        self.op = nn.Conv2d(c1, c1, c1)") + 1
    assert f"zoo.py:{line})" in tried[2]


def test_limits_are_recorded(tried):
    rows = tried[0]
    assert (rows["Twice"].strides, rows["Kernel"].strides) == ((1,), (1, 2))
    assert (rows["Patch"].least_size, rows["Windows"].level, rows["Shrink"].level) == (7, 4, None)
    assert [name for name, row in rows.items() if row.on_image] == ["Image", "Dehaze"]
    assert (rows["Heads"].tried_with, rows["Kernel"].tried_with) == (("heads=4",), ("kernel_size=3",))
    assert "It cannot change the number of channels" in tried[2].partition("  Ignores is")[2].partition("  Twice")[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Shrink", "super().__init__(c1, per=per)"),
        ("Late", "super().__init__(k=k, cin=c1, cout=c2)"),
        ("Tokens", "(batch, tokens, channels)"),
        ("Last", "channels last"),
        ("First", "(tokens, batch, channels)"),
        ("Sized", "H=h, W=w"),
        ("InPlace", "x.clone()"),
        ("Mmdet", "num_blocks=n"),
    ],
)
def test_a_wrapper_makes_the_right_call(tried, name, text):
    assert text in tried[1].partition(f"class {name}(_{name}):")[2].partition("\nclass ")[0]


def wrapped(tried, name):
    names = {"torch": torch, "nn": torch.nn}
    classes = [node for node in ast.parse(tried[1]).body if getattr(node, "name", "") in (name, f"_{name}")]
    exec(compile(ast.Module(classes, []), "zoo.py", "exec"), names)
    return names[name](8)


def test_a_fixed_kernel_is_no_parameter_and_keeps_its_name(tried):
    layer = wrapped(tried, "Edges")
    assert [name for name, _ in layer.named_parameters()] == ["op.bias"]
    assert set(layer.state_dict()) == {"op.weight", "op.bias"}
    assert "would unfreeze `op.weight`" in tried[2]


@pytest.mark.parametrize("name", ["Floats", "Spectrum"])
def test_a_class_that_needs_float32_runs_in_a_half_precision_model(tried, name):
    layer, x = wrapped(tried, name), torch.randn(1, 8, 3, 5).half()
    expected = layer(x.float()).half()
    assert torch.equal(layer.half()(x), expected)


@pytest.mark.parametrize(
    ("name", "formula"), [("Rectified", lambda x: x.clamp(min=0) + x), ("Clamped", lambda x: 1 / (1 + (-x).exp()))]
)
def test_an_activation_does_not_overwrite_a_map_that_is_still_needed(tried, name, formula):
    layer, x = wrapped(tried, name), torch.randn(1, 8, 3, 5, requires_grad=True)
    for part in layer.modules():
        if hasattr(part, "inplace"):
            part.inplace = True  # as ultralytics does
    output = layer(x.clone())
    output.sum().backward()
    assert torch.allclose(output, formula(x))


def test_a_class_that_needs_no_wrapper_gets_none(tried):
    assert all(ALL[name] in tried[1] for name in ("Odd", "Unnamed", "Kernel", "Heads", "Dropped"))
    assert "(self, _width, parts=8)" in tried[1] and "(self, _width, dim=1)" in tried[1]


def test_wrapped_and_limited_classes_give_the_right_models(checkout):
    original = snapshot(checkout)
    # Inside a block it gets a part of a larger tensor, which view() cannot take.
    view = module("View", "c1, c2, shortcut=True", "self.op = Conv(c1, c2)", "self.op(x.view(-1).view_as(x))")
    Path("zoo.py").write_text("".join(ALL[name] for name in ("Shrink", "Windows", "Grow", "Dehaze", "Square")) + view)
    printed = yoloinject("add", "zoo.py").stderr
    assert "Left out C2f_View" in printed and "--module Shrink" in printed
    target = Checkout(checkout)
    assert "C3_View" in target.injected_classes and "C2f_View" not in target.injected_classes
    assert "has several classes" in refusal("yaml", "--base", "yolo11n")
    assert yoloinject("add", "zoo.py", "--dry-run").stdout == yoloinject("sync", "--dry-run").stdout == ""

    cases = [
        # Its groups have 8 channels each. In place of two Convs with 64 and 128 channels.
        (variant(target, "yolo11n", "Shrink", replace="neck:down"), 192 * (8 * 9 + 1) - 9 * (64**2 + 128**2) - 2 * 192),
        (variant(target, "yolo11n", "Grow"), 4 * (256**2 + 128**2) + 256 + 128),
        (variant(target, "yolo11n", "Windows"), 0),
        (variant(target, "yolo11n", "Dehaze"), 3 * 3 + 3),
    ]
    assert changed(cases[2][0]) == {7: [-1, 1, "Windows", []]}  # after P4, where the sides are even
    built = build_beside_bases(checkout, [made for made, _ in cases])
    for (made, added), (layers, stock) in zip(cases, built, strict=True):
        assert not differences(made, layers, stock)
        assert sum(each["parameters"] for each in layers) - sum(each["parameters"] for each in stock) == added
    yoloinject("remove", "zoo")
    assert snapshot(checkout) == original


@pytest.mark.wide
def test_limited_classes_are_verified_and_get_a_default_position_that_runs(checkout):
    names = ("Shrink", "Twice", "Kernel", "Heads", "Patch", "Tokens", "Pools")
    Path("zoo.py").write_text("".join(ALL[name] for name in names) + STOCK_DOWN)
    assert "Left out" not in yoloinject("add", "zoo.py").stderr
    expected = {"Shrink": "--replace neck:down", "Twice": "--replace P5", "Kernel": "--replace neck:down"}
    expected |= {"Heads": "--insert before:SPPF", "Patch": "--insert before:SPPF", "Tokens": "--insert before:SPPF"}
    for name, position in (expected | {"Pools": "--replace SPPF", "Clipped": "--replace down"}).items():
        settings = ["--set", "heads=2"] if name == "Heads" else []
        yoloinject("yaml", "--base", "yolo11n", "--module", name, *settings, "-o", f"yolo11n-{name}.yaml")
        assert f"# policy: {position}\n" in Path(f"yolo11n-{name}.yaml").read_text()


@pytest.mark.wide
def test_a_class_that_never_ends_is_stopped(checkout):
    Path("zoo.py").write_text(module("Endless", "c1", "while True: pass"))
    assert "no result within" in yoloinject("add", "zoo.py", code=1).stderr


def test_a_value_from_add_becomes_the_default_and_travels_with_the_model(checkout, tmp_path):
    Path("heads.py").write_text(ALL["Heads"])
    assert "has the parameter `head`" in refusal("add", "heads.py", "--set", "head=2", "--dry-run")
    assert "--set heads=4" in yoloinject("add", "heads.py", "--dry-run").stderr
    yoloinject("add", "heads.py", "--set", "heads=2", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--no-verify", "-o", "yolo11n-heads.yaml")
    [need] = [line for line in Path("yolo11n-heads.yaml").read_text().splitlines() if line.startswith("# needs:")]
    assert json.loads(need.partition(":")[2])["settings"] == ["heads=2"]
    yoloinject("remove", "heads")
    yoloinject("add", "yolo11n-heads.yaml", "heads.py", "--no-verify")
    assert "def __init__(self, c1, heads=2):" in (checkout / "nn/modules/injected_heads.py").read_text()


@pytest.mark.parametrize(
    ("file", "hint", "injected"),
    [
        ("mine.py", "", "Odd, Heads"),
        ("mine.py", "__all__ = ['Heads']\n", "Heads"),
        ("mine.py", "def helper(): ...\n__all__ = ['helper']\n", "Odd, Heads"),
        ("mine.py", "if __name__ == '__main__':\n    Odd(8)\n", "Odd"),
        ("odd.py", "", "Odd"),
    ],
)
def test_the_file_says_which_class_it_means(tmp_path, monkeypatch, file, hint, injected):
    monkeypatch.chdir(tmp_path)
    lookalike(tmp_path)
    Path(file).write_text(ALL["Odd"] + ALL["Heads"] + hint)
    assert f"injecting {injected} as" in yoloinject("add", file, "--dry-run").stderr


@pytest.mark.parametrize("option", ["--dry-run", "--no-verify"])
def test_without_verification_none_of_the_code_runs(tmp_path, monkeypatch, option):
    monkeypatch.chdir(tmp_path)
    lookalike(tmp_path)
    Path("mine.py").write_text(module("Gate", "c1", f"open({str(tmp_path / 'ran')!r}, 'w')"))
    assert "A trial run must still confirm" in yoloinject("add", "mine.py", option).stderr
    assert not Path("ran").exists()


def test_a_class_on_one_line_gets_a_wrapper(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lookalike(tmp_path)
    Path("mine.py").write_text("class Plain(nn.Identity): pass\n")
    assert "class Plain(_Plain):" in yoloinject("add", "mine.py", "--dry-run").stdout


def test_a_file_keeps_its_blocks_when_it_is_added_again(tmp_path, monkeypatch):
    """The first release took a replacement for SPPF for a convolution, and checkpoints may hold its blocks."""
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    code = module("MySPP", "c1, c2", "self.op = nn.Conv2d(c1, c2, SIDE)")
    Path("mine.py").write_text(f"SIDE = 1\n{code}")
    yoloinject("add", "mine.py", "--slot", "conv", "--no-verify")
    classes = Checkout(package).records["mine"].classes
    Path("mine.py").write_text(f"SIDE = (1, 1)\n{code}")
    yoloinject("add", "mine.py", "--no-verify")
    record = Checkout(package).records["mine"]
    assert "SIDE = (1, 1)" in record.body and record.classes == classes and len(classes) > 1
