"""The two functions that a checkout calls, on the installed ultralytics' own models and criteria."""

import copy
import pickle
import sys

import pytest
import torch
from ultralytics.cfg import get_cfg
from ultralytics.nn.modules import OBB, Classify, Detect, v10Detect
from ultralytics.nn.tasks import DetectionModel

from yoloinject.modules.loss import module
from yoloinject.modules.loss.module import prepare_injected_loss, use_injected_loss
from yoloinject.modules.loss.options import GUARD, KEY, LossError

HOOKED = "class Loss:\n    def __init__(self, model):\n        use_injected_loss(self, model)\n"
UNHOOKED = "class Loss:\n    def __init__(self, model):\n        self.model = model\n\nclass Other: pass\n"
BATCH = {
    "img": torch.rand(2, 3, 64, 96, generator=torch.Generator().manual_seed(0)),
    "batch_idx": torch.tensor([0.0, 1]),
    "cls": torch.tensor([[0.0], [1]]),
    "bboxes": torch.tensor([[0.5, 0.5, 0.6, 0.8], [0.4, 0.6, 0.5, 0.5]]),
}


@pytest.fixture
def fork(tmp_path, monkeypatch):
    """Return a function that writes the files of the package in which the losses look for their hook."""

    def write(files):
        for name, text in files.items():
            path = tmp_path / "forked" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        monkeypatch.syspath_prepend(tmp_path)

    monkeypatch.setattr(module, "PACKAGE", "forked")
    yield write
    for name in [name for name in sys.modules if name.partition(".")[0] == "forked"]:
        del sys.modules[name]


def config(losses, first=GUARD, key=KEY):
    return {key: losses, "backbone": [[-1, 1, first, [16, 3, 2]]], "head": []}


def detect():
    return Detect(2, ch=[16])


@pytest.mark.parametrize(
    ("losses", "has_mean"),
    [
        ({"box": "wiou"}, True),
        ({"box": {"name": "wiou", "version": 2}}, True),
        ({"box": {"name": "mpdiou", "wise": 3}}, True),
        ({"box": {"name": "wiou", "version": 1}}, False),
        ({"box": "ciou", "cls": "slide"}, False),
    ],
    ids=str,
)
def test_only_losses_with_a_running_mean_add_to_the_weights(fork, losses, has_mean):
    fork({"utils/loss.py": HOOKED})
    head = v10Detect(2, ch=[16])
    before = head.state_dict()
    prepare_injected_loss(config(losses), head)
    added = {name: tensor.tolist() for name, tensor in head.state_dict().items() if name not in before}
    assert added == ({"wiou_mean": [1, 1]} if has_mean else {})


def test_a_stock_yaml_needs_no_hook_and_any_head_will_do(fork):
    head = Classify(16, 2)
    before = list(head.state_dict())
    prepare_injected_loss(config("a fork's own", first="Conv", key="loss"), head)
    assert list(head.state_dict()) == before


@pytest.mark.parametrize(
    ("d", "head", "message"),
    [
        (config({"box": "wiou"}, first="Conv"), detect, "a stock ultralytics would ignore the key"),
        (config({"box": "wiou"}, key="injected_los"), detect, "Check the spelling"),
        (config({"box": "wio"}), detect, "no box loss 'wio'"),
        (config({"cls": "slide"}), lambda: Classify(16, 2), "ends in Classify"),
        (config({"box": "wiou"}), lambda: OBB(2, ch=[16]), "are rotated"),
    ],
)
def test_yamls_that_are_refused(fork, d, head, message):
    fork({"utils/loss.py": HOOKED})
    with pytest.raises(LossError, match=message):
        prepare_injected_loss(d, head())


@pytest.mark.parametrize("path", ["utils/loss.py", "yolo/utils/loss.py", "yolo/v8/detect/train.py"])
def test_the_hook_is_found_in_each_layout(fork, path):
    fork({"yolo/utils/loss.py": UNHOOKED, path: HOOKED})
    head = detect()
    prepare_injected_loss(config({"box": "wiou"}), head)
    assert head.wiou_mean.shape == (2,)


def test_a_lost_hook_is_refused(fork):
    fork({"utils/loss.py": UNHOOKED})
    with pytest.raises(LossError, match="yoloinject sync"):
        prepare_injected_loss(config({"cls": "slide"}), OBB(2, ch=[16]))


def test_a_criterion_that_cannot_be_imported_is_not_taken_for_a_lost_hook(fork):
    fork({"utils/loss.py": "import not_installed_anywhere\n"})
    with pytest.raises(ModuleNotFoundError, match="not_installed_anywhere"):
        prepare_injected_loss(config({"cls": "slide"}), detect())


@pytest.fixture(scope="module")
def stock():
    """YOLO26, which has two criteria."""
    torch.manual_seed(0)
    model = DetectionModel("yolo26n.yaml", nc=2, verbose=False)
    model.args = get_cfg()
    model.criterion = model.init_criterion()
    return model


def with_losses(stock, losses):
    model = copy.deepcopy(stock)
    model.yaml[KEY] = losses
    model.model[-1].register_buffer("wiou_mean", torch.ones(2))
    for criterion in model.criterion.one2many, model.criterion.one2one:
        use_injected_loss(criterion, model)
    return model


@pytest.mark.parametrize(("losses", "term"), [({"box": "nwd"}, 0), ({"cls": "focal"}, 1)], ids=str)
def test_only_the_chosen_term_changes(stock, losses, term):
    same = with_losses(stock, losses).loss(BATCH)[0] == stock.loss(BATCH)[0]
    assert same.tolist() == [number != term for number in range(3)]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_of_a_model_moves_its_own_two_means(stock, duplicate):
    model = with_losses(stock, {"box": "wiou", "cls": "slide"})
    twin = duplicate(model)
    twin.loss(BATCH)[0].sum().backward()
    many, one = twin.model[-1].wiou_mean.tolist()
    assert many != one and many < 1 and one < 1
    assert model.model[-1].wiou_mean.tolist() == [1, 1]
    assert not list(twin.criterion.one2one.bbox_loss.parameters())


def test_a_key_added_to_a_built_model_is_refused_when_it_needs_the_mean(stock):
    model = copy.deepcopy(stock)
    model.yaml[KEY] = {"box": "wiou"}
    with pytest.raises(LossError, match="Build it again"):
        use_injected_loss(model.criterion.one2many, model)
