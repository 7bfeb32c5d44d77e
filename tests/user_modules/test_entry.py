"""Files as people really have them."""

import re
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from tests.support.variants import build_beside_bases, changed, differences, variant
from yoloinject.checkout.checkout import Checkout

PASTED = '''\
# -*- coding: gbk -*-
"""来自一篇博客"""
import torch
import torch.nn as nn
from thop_for_the_trial_only import profile
from ultralytics import YOLO
from .conv import autopad


class Conv(nn.Module):  # 一个私有的副本
    def __init__(self, c1, c2, k=1):
        super().__init__()
        self.conv = nn.Conv2d(c1, c2, k, 1, autopad(k), bias=False)

    def forward(self, x):
        return self.conv(x)


class Gate(nn.Module):
    def __init__(self, channels, k=1, mode="soft"):
        super().__init__()
        assert mode in ("soft", "n")
        self.conv = Conv(channels, channels, k)

    def forward(self, x):
        return x * torch.sigmoid(self.conv(x))


if __name__ == "__main__":
    print(profile(Gate(8), YOLO))
'''
# Written to be pasted into block.py: no imports at all.
FOR_BLOCK_PY = """\
class C2f_Scaled(C2f):
    def __init__(self, c1, c2, n=1, shortcut=False, g=1, e=0.5):
        super().__init__(c1, c2, n, shortcut, g, e)
        self.gain = nn.Parameter(torch.ones(1))

    def forward(self, x):
        return super().forward(x) * self.gain
"""
# As posts give it: for two hosts, from the source of a release whose C3k2 had no `attn`.
TWO_HOSTS = """\
class C3k2_Copy(C2f):
    def __init__(self, c1, c2, n=1, c3k=False, e=0.5, g=1, shortcut=True):
        super().__init__(c1, c2, n, shortcut, g, e)
        self.m = nn.ModuleList(
            C3k(self.c, self.c, 2, shortcut, g) if c3k else Bottleneck(self.c, self.c, shortcut, g) for _ in range(n)
        )
class SPPF_Copy(nn.Module):
\xa0\xa0\xa0\xa0def __init__(self, c1, c2, k=5):
        super().__init__()
        self.cv1 = Conv(c1, c2, k, g=c1)
    def forward(self, x):
        return self.cv1(x)
"""
OLD_ORDER = """\
class Mine(C3k2):
    def __init__(self, c1, c2, n=1, c3k=False, e=0.5, g=1, shortcut=True):
        super().__init__(c1, c2, n, c3k, e, g, shortcut)
"""
TWO_WIDTHS = """\
class Coord(nn.Module):
    def __init__(self, inp, oup, reduction=32):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(oup))
    def forward(self, x):
        return x * self.gain[:, None, None]
"""
NO_WIDTH = """\
from torch import nn
class Energy(nn.Module):
    def __init__(self, floor=1e-4):
        super().__init__()
        assert floor < 1
    def forward(self, x):
        return x * x.sigmoid()
"""
HALVING = """\
from ultralytics.nn.modules.conv import *
class Halve(nn.Module):
    def __init__(self, inc, ouc, kernel_size=3, stride=1):
        super().__init__()
        self.conv = Conv(inc, ouc, kernel_size, stride)
    def forward(self, x):
        return self.conv(x)
"""


@pytest.mark.wide
def test_own_files_get_hosts_policies_verification_and_removal(checkout):
    original = snapshot(checkout)
    Path("注意力.py").write_bytes(PASTED.replace("\n", "\r\n").encode("gbk"))
    files = {"scaled": FOR_BLOCK_PY, "energy": NO_WIDTH, "halve": HALVING}
    files |= {"copies": TWO_HOSTS, "mine": OLD_ORDER, "coord": TWO_WIDTHS}
    for name, code in files.items():
        Path(f"{name}.py").write_text(code.rstrip(), encoding="utf-8-sig")
    yoloinject("new", "my_gate")
    printed = yoloinject("add", "注意力.py", *(f"./{name}.py" for name in files), "my_gate").stderr
    assert "Gate is of the kind `layer`" in printed and "a version of C2f" in printed
    assert "verified  " in printed
    assert "forward_split = forward" in (checkout / "nn/modules/injected_scaled.py").read_text(encoding="utf-8")

    for path in Path().glob("*.py"):
        path.unlink()  # the checkout is its own record
    assert yoloinject("status").stdout.count(" wired ") == 8
    target = Checkout(checkout)
    assert target.names.definition(target.tasks, "Conv").source.path.name == "conv.py"
    cases = [
        (variant(target, "yolo11n", "gate", replace="P5", k=3), 256 * 256 * 9),
        (variant(target, "yolo11n", "gate", mode="n"), 256 * 256),  # `n` is also a variable in parse_model
        (variant(target, "yolov8n", "scaled"), 1),
        (variant(target, "yolo11n", "energy", floor=0.5), 0),
        (variant(target, "yolo11n", "halve", replace="down"), 0),
        (variant(target, "yolo11m", "copies", replace="C3k2"), 0),
        (variant(target, "yolo11n", "copies", replace="SPPF"), 256 * 25 + 2 * 256 - 164_608),
        (variant(target, "yolo11n", "mine", replace="all"), 0),
        (variant(target, "yolo11n", "coord", replace="P5"), 256),
        (variant(target, "yolo11n", "coord", replace="SPPF"), 256 - 164_608),
        (variant(target, "yolo11n", "my_gate"), 256 * 9 + 2 * 256),
    ]
    assert changed(cases[4][0])[1] == [-1, 1, "Halve", [128, 3, 2]]
    built = build_beside_bases(checkout, [made for made, _ in cases])
    for (made, added), (layers, stock) in zip(cases, built, strict=True):
        assert not differences(made, layers, stock)
        assert sum(each["parameters"] for each in layers) - sum(each["parameters"] for each in stock) == added

    before = snapshot(checkout)
    assert "may be its last copy" in refusal("remove", "--all")
    assert snapshot(checkout) == before
    yoloinject("remove", "--all", "--force")
    assert snapshot(checkout) == original


def module(name="Block", parameters="c1", base="nn.Module", body="pass"):
    return f"class {name}({base}):\n    def __init__(self, {parameters}):\n        {body}\n"


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lookalike(tmp_path)


@pytest.mark.parametrize(
    ("code", "options", "inferred"),
    [
        (module(parameters="dim, heads=8"), [], "`layer`"),
        (module(parameters="channels, c2=None, factor=32"), [], "`layer`"),
        (module(parameters="c1, c2, k=1, s=1"), [], "`conv`"),
        (module(parameters="in_channels, out_channels, stride=2"), [], "`down`"),
        (module(parameters="c1, c2, shortcut=True"), [], "`unit`"),
        (module("C3k2_Mine", "c1, c2, n=1, c3k=False"), [], "a version of C3k2"),
        (module("Renamed", "c1, c2, n=1, c3k=False", "C2f"), [], "a version of C3k2"),
        (module("A") + module("C2f_A", "c1, c2, n=1", "C2f", "A(c2)"), ["--class", "A"], "injecting A, C2f_A"),
        (module("SPDConv", "inc, ouc"), [], "`down`"),
        (module("MyUpsample", "c, scale=2"), [], "`up`"),
        (module("C2f") + module("Mine", "c1, c2, n=1", "C2f"), [], "a version of C2f"),
        (module("A") + module("B"), ["--class", "A"], "injecting A"),
        (module(parameters="a, b"), ["--slot", "conv"], "`conv`"),
        ("try:\n    import not_installed\nexcept ImportError:\n    pass\n" + module(), [], "`layer`"),
        (module("A") + module("B"), [], "injecting A, B as"),
        (module(parameters="dim, heads"), [], "needs a value for heads"),
        (module(parameters="in_size"), [], "A trial run must still confirm"),
        (module("CBAM"), ["--prefix", "My"], "injecting CBAM"),
    ],
)
def test_what_is_inferred(package, code, options, inferred):
    Path("mine.py").write_text(code)
    assert inferred in yoloinject("add", "mine.py", "--no-verify", *options).stderr
    assert yoloinject("sync", "--dry-run").stdout == ""


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("\nfrom einops_missing import rearrange\n" + module(body="rearrange(1)"), "mine.py:2 imports einops_missing"),
        (module(body="Helper()"), "mine.py:3: Helper is defined neither"),
        (module(parameters="c1, c2", base="Conv") + "    def forward(self, x): ...\n", "fuse() would silently skip"),
        (module("CBAM"), "--prefix My"),
        ("x = 1\n", "no torch module"),
        ("class A（nn.Module):\n", "mine.py:1: this is not valid Python"),
    ],
)
def test_what_is_refused(package, code, cause):
    Path("mine.py").write_text(code, encoding="utf-8")
    original = snapshot(package)
    assert cause in refusal("add", "mine.py", "--no-verify")
    assert snapshot(package) == original


def test_adding_a_file_again_updates_it_but_never_drops_a_class(package):
    Path("block.py").write_text(module())
    yoloinject("add", "block.py", "--no-verify")
    Path("block.py").write_text(module(body="self.newer = True"))
    yoloinject("add", "block.py", "--no-verify")
    assert "self.newer" in (package / "nn/modules/injected_block.py").read_text()
    Path("block.py").write_text(module("Renamed"))
    assert "would now lose" in refusal("add", "block.py", "--no-verify")


@pytest.mark.parametrize("options", [[], ["--prefix", "My", "--set", "k=5"]], ids=["plain", "wrapped"])
def test_adding_a_file_again_never_moves_a_parameter(package, options):
    def add(run, parameters):
        Path("block.py").write_text(module("Scaled", parameters))
        return run("add", "block.py", "--no-verify", "--slot", "block", *options)

    add(yoloinject, "c1, c2, n=1, k=3, e=0.5")
    original = snapshot(package)
    assert re.search("`e` of (My)?Scaled has moved", add(refusal, "c1, c2, n=1, k=3, drop=0.0, e=0.5"))
    assert snapshot(package) == original
    add(yoloinject, "c1, c2, n=1, k=3, ratio=0.5, drop=0.0")


def test_a_class_that_has_become_another_kind_needs_new_yamls(package):
    Path("block.py").write_text(module("Scaled", "c1, c2, k=3"))
    assert "yamls again" not in yoloinject("add", "block.py", "--no-verify", "--slot", "down").stderr
    Path("block.py").write_text(module("Scaled", "c1, c2, n=1, drop=0.0, k=3"))
    assert "was of the kind `down`. Write its yamls again" in yoloinject("add", "block.py", "--no-verify").stderr


def test_a_prefixed_file_keeps_its_own_host_variant(package):
    Path("gate.py").write_text(module("Gate") + module("C2f_Gate", "c1, c2, n=1", "C2f", "Gate(c2)"))
    yoloinject("add", "gate.py", "--class", "Gate", "--prefix", "My", "--no-verify")
    assert " wired " in yoloinject("status").stdout
    assert yoloinject("sync", "--dry-run").stdout == ""
    assert (package / "nn/modules/injected_gate.py").read_text().count("class MyC2f_Gate(") == 1


def test_a_prefix_renames_the_class_and_nothing_that_only_shares_its_name(package):
    helper = "def tool(Block=1):\n    return dict(Block=Block)\n"
    Path("mine.py").write_text(helper + module(body="super(Block, self).__init__(); self.name = f'{Block}'"))
    yoloinject("add", "mine.py", "--prefix", "My", "--no-verify")
    text = (package / "nn/modules/injected_mine.py").read_text()
    assert helper in text and "super(MyBlock, self).__init__(); self.name = f'{MyBlock}'" in text


def test_a_folder_named_like_a_catalogue_entry_gets_a_key_of_its_own(package):
    yoloinject("new", "gate")
    Path("gate").rename("se")
    yoloinject("add", "./se", "--no-verify")
    assert list(Checkout(package).records) == ["my_se"]
    yoloinject("remove", "./se")
    assert not Checkout(package).traces


def test_a_manifest_with_an_unknown_slot_is_refused(package):
    yoloinject("new", "gate")
    manifest = Path("gate/manifest.toml")
    manifest.write_text(manifest.read_text().replace('slot = "layer"', 'slot = "lyer"'))
    assert "there is no kind 'lyer'" in refusal("add", "gate")


def test_another_file_of_the_same_name_does_not_replace_a_module(package):
    for folder, body in (("v1", "self.first = 1"), ("v2", "self.second = 1")):
        Path(folder).mkdir()
        Path(folder, "gate.py").write_text(module(body=body))
    yoloinject("add", "v1/gate.py", "--no-verify")
    before = snapshot(package)
    assert "came from another file" in refusal("add", "v2/gate.py", "--no-verify")
    assert snapshot(package) == before
    Path("v1").rename("moved")
    yoloinject("add", "moved/gate.py", "--no-verify")
    yoloinject("remove", "gate")


def test_edits_in_an_injected_file_are_never_dropped_in_silence(package):
    Path("gate.py").write_text(module())
    yoloinject("add", "gate.py", "--no-verify")
    injected = package / "nn/modules/injected_gate.py"
    injected.write_text(injected.read_text() + "MINE = 1\n")
    assert "has your edits" in yoloinject("add", "gate.py", "--no-verify").stderr
    Path("gate.py").write_text(module(body="self.newer = 1"))
    assert "both gate.py and its injected copy" in refusal("add", "gate.py", "--no-verify")

    Path("saved.py").write_bytes(injected.read_bytes())
    yoloinject("remove", "gate", "--force")
    assert "put it back as nn/modules/injected_KEY.py" in refusal("add", "saved.py", "--no-verify")
    Path("saved.py").rename(injected)
    yoloinject("sync", "--no-verify")
    assert "edited  gate" in yoloinject("status").stdout


def test_only_a_main_block_is_dropped(package):
    Path("gate.py").write_text(module(body="KEPT") + 'if __name__ != "__main__":\n    KEPT = 1\n')
    yoloinject("add", "gate.py", "--no-verify")
    assert "KEPT = 1" in (package / "nn/modules/injected_gate.py").read_text()
