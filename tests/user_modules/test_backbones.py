"""What `add` makes of a file with a backbone."""

from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.kinds.backbones import try_models
from yoloinject.user_modules.networks import Networks
from yoloinject.user_modules.trial_run import TrialRun

NETWORKS = Path(__file__).parents[1] / "support" / "networks"
FAULTS = {
    "Scores": "scores",
    "Tokens": "tokens",
    "OneMap": "one map",
    "OneStride": "one stride",
    "Only224": "one size",
    "Windows": "size",
    "Remade": "changes",
    "Lambda": "saving",
    "InPlace": "training",
}


def module(name, parameters, forward, setup="pass"):
    return (
        f"class {name}(nn.Module):\n    def __init__(self, {parameters}):\n        {setup}\n"
        f"    def forward(self, x):\n        {forward}\n"
    )


SOURCES = {
    "a tuple": (module("Net", "", "return self.a(x), self.b(x)", "self.a = Conv(3, 8)"), ["Net"]),
    "through a method": (
        module("Net", "", "x = self.maps(x); y = 1\n        return x\n    def maps(self, x):\n        return [x, x]"),
        ["Net"],
    ),
    "another library's": ("def net():\n    return timm.create_model('a', features_only=True)\n", ["net"]),
    "sizes first, and no helper": (
        module("Net", "depths", "return [x, x]")
        + "def make(depths):\n    return Net(depths)\ndef net_s():\n    return make([1])\ndef demo():\n    net_s()\n",
        ["net_s", "Net"],
    ),
    "a classifier": (module("Net", "num_classes=9", "return x"), ["Net"]),
    "a block": (module("Gate", "c=64", "return x"), []),
    "a list that is joined": (module("Gate", "c=64", "y = [x, x]\n        y = torch.cat(y)\n        return y"), []),
    "tokens with their size": (module("Embed", "in_chans=3", "return x, H, W"), []),
    "a neck": (module("Neck", "c=64", "return [x[0], x[1]]"), []),
    "a part of a block": (module("Split", "", "return [x, x]") + module("Gate", "c", "return x", "Split()"), []),
}


@pytest.mark.parametrize(("text", "models"), SOURCES.values(), ids=SOURCES)
def test_the_source_proposes_only_whole_networks(stocked, text, models):
    file = OwnFile(Source.of_text(Path("net.py"), text), Checkout(stocked))
    assert list(Networks(file).models) == models


def test_a_trial_run_names_each_fault_and_stops_at_the_first_model_that_works(stocked):
    checkout = Checkout(stocked)
    file = OwnFile(Source.read(NETWORKS / "odd.py"), checkout)
    names = [*FAULTS, "LastInADict", "Plain"]
    *unfit, works = try_models(TrialRun(checkout, PYTHON), file, Networks(file).models, names, {})
    assert [each["reason"] for each in unfit] == list(FAULTS.values())
    assert (works["strides"], works["channels"]) == ([8, 16, 32], [8, 16, 8])


def test_a_classifier_is_refused_with_what_to_change(checkout):
    before = snapshot(checkout)
    message = yoloinject("add", NETWORKS / "odd.py", "--class", "Scores", code=1).stderr
    assert "Scores is a classifier" in message and "return [p3, p4, p5]" in message
    assert snapshot(checkout) == before


def test_a_dry_run_runs_none_of_the_code(checkout):
    Path("net.py").write_text(module("Net", "in_chans=3", "return [x, x]", "open('ran', 'w')"), encoding="utf-8")
    said = yoloinject("add", "net.py", "--dry-run").stderr
    assert "`backbone`" in said and "must still confirm" in said
    assert not Path("ran").exists()


def test_a_network_whose_sizes_nothing_gives_is_refused(checkout):
    Path("net.py").write_text(module("Net", "dims, in_chans=3", "return [x, x]"), encoding="utf-8")
    assert "--set dims=VALUE" in refusal("add", "net.py", "--dry-run")


@pytest.mark.wide
def test_add_takes_the_values_that_a_network_needs(checkout):
    said = yoloinject("add", NETWORKS / "tiny.py", "--class", "TinyNet", "--set", "dims=[2,3,5,7,11]").stderr
    assert "TinyNet gives maps with 3, 5, 7, 11 channels" in said


def test_a_block_of_the_file_can_be_asked_for(checkout):
    said = yoloinject("add", NETWORKS / "tiny.py", "--class", "Stage", "--dry-run").stderr
    assert "injecting Stage" in said and "`backbone`" not in said
