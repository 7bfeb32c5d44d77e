"""What ultralytics does to a head, done to the two that derive from its own."""

import ast
import copy
import math
import pickle

import pytest
import torch
from torch import nn
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.nn import tasks
from ultralytics.utils.torch_utils import ModelEMA

from tests.modules.support import error
from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.subjects import scramble, source
from yoloinject.probes.tensors import tensors_in

SUFFIXES = {"lscd": "LSCD", "efficient": "Efficient"}
ARGUMENTS = {"Detect": ["nc"], "Segment": ["nc", 8, 64], "Pose": ["nc", [2, 3]], "OBB": ["nc", 1]}
PARENTS = [*ARGUMENTS, "Segment26", "Pose26", "OBB26"]
both_heads = pytest.mark.parametrize("suffix", SUFFIXES.values())
every_parent = pytest.mark.parametrize("parent", PARENTS)


@pytest.fixture(scope="module", autouse=True)
def edited_parser(tmp_path_factory):
    """Give the installed ultralytics the parse_model of a copy that has the two heads."""
    package = copy_checkout(tmp_path_factory.mktemp("heads"))
    yoloinject("add", *SUFFIXES, "--target", package, "--no-verify")
    tree = ast.parse((package / "nn" / "tasks.py").read_bytes())
    tree.body = [node for node in tree.body if getattr(node, "name", "") == "parse_model"]
    names = vars(source("lscd")) | vars(source("efficient")) | vars(tasks)
    exec(compile(tree, "tasks.py", "exec"), names)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "parse_model", names["parse_model"])
        patch.setattr(tasks.Detect, "legacy", tasks.Detect.legacy)
        yield


def config(head, channels=(128, 128, 256), block="Conv"):
    """A small model with three levels, whose channels are halved. The 26 forms have one-to-one branches."""
    first = [[-1, 1, "Conv", [32, 8, 8, 0]], [-1, 1, block, [channels[0]]]]
    rows = [*first, *([-1, 1, "Conv", [c, 3, 2]] for c in channels[1:])]
    arguments = next(value for parent, value in ARGUMENTS.items() if head.startswith(parent))
    last = [[1, 2, 3], 1, head, list(arguments)]
    return {"nc": 3, "width_multiple": 0.5, "end2end": "26" in head, "backbone": rows, "head": [last]}


def model(head, end2end=False, nc=None, **options):
    values = config(head, **options)
    return tasks.DetectionModel(values | {"end2end": values["end2end"] or end2end}, nc=nc, verbose=False)


def images():
    return torch.rand(2, 3, 64, 96)


@both_heads
@every_parent
def test_the_parser_and_the_task_guess_treat_it_as_its_parent(suffix, parent):
    name = f"{parent}_{suffix}"
    assert tasks.guess_model_task(config(name)) == tasks.guess_model_task(config(parent)) is not None
    for block, legacy in (("C3k2", False), ("Conv", True)):
        head = model(name, block=block).model[-1]
        assert isinstance(head, getattr(tasks, parent))
        assert vars(type(head))["legacy"] is legacy
        assert head.stride.tolist() == [8, 16, 32]
        assert getattr(head, "npr", 32) == 32  # Segment's 64 is scaled


@both_heads
@every_parent
def test_boxes_and_classes_read_the_tower_and_the_rest_is_the_stock_head(suffix, parent):
    ours, stock = scramble(model(f"{parent}_{suffix}").model[-1]), model(parent).model[-1]
    own = ("tower", "cv2", "cv3")
    rest = {key: value for key, value in ours.state_dict().items() if not key.removeprefix("one2one_").startswith(own)}
    missing = stock.load_state_dict(rest, strict=False)
    assert not missing.unexpected_keys
    assert all(key.removeprefix("one2one_").startswith(own) for key in missing.missing_keys)

    x = [torch.randn(2, c, size, size) for c, size in ((64, 8), (64, 4), (128, 2))]
    found, expected = ours.train()(x), stock.train()(x)
    sides = {"one2many": "", "one2one": "one2one_"} if "26" in parent else {None: ""}
    for side, prefix in sides.items():
        got, want = (found[side], expected[side]) if side else (found, expected)
        maps = getattr(ours, f"{prefix}tower")(x)
        for name, branches in (("boxes", f"{prefix}cv2"), ("scores", f"{prefix}cv3")):
            levels = [branch(each).flatten(2) for branch, each in zip(getattr(ours, branches), maps, strict=True)]
            want[name] = torch.cat(levels, 2)
        torch.testing.assert_close(got, want)


@both_heads
def test_the_one_to_one_side_has_its_own_layers_and_trains_no_others(suffix):
    built = model(f"Detect_{suffix}", end2end=True)
    for side in ("one2one", "one2many"):
        built.zero_grad()
        output = built.train()(images())[side]
        (output["boxes"].sum() + output["scores"].sum()).backward()
        for name, parameter in built.named_parameters():
            if parameter.requires_grad:
                assert (parameter.grad is not None) == (("one2one" in name) == (side == "one2one")), name


@both_heads
@every_parent
@pytest.mark.parametrize("end2end", [True, False])
def test_fusing_keeps_the_output_and_only_the_tower_that_is_used(suffix, parent, end2end):
    built = scramble(model(f"{parent}_{suffix}", end2end=True)).eval()
    built.end2end, head, x = end2end, built.model[-1], images()
    side = "one2one" if end2end else "one2many"
    expected = built(x)[1][side]
    raw = built.fuse(verbose=False)(x)[1]
    assert (head.tower is None, head.one2one_tower is None) == (end2end, not end2end)
    for name in ("boxes", "scores"):
        assert error(raw.get(side, raw)[name], expected[name]) < 1e-5


def test_yolo26n_with_lscd_after_fusing():
    values = tasks.yaml_model_load("yolo26n.yaml")
    values["head"][-1][2] = "Detect_LSCD"
    built = tasks.DetectionModel(values, verbose=False)
    built.end2end = True
    assert sum(parameter.numel() for parameter in built.fuse(verbose=False).parameters()) == 2_363_871


@both_heads
def test_the_biases_start_at_the_stock_values(suffix):
    head, stock = (model(name, end2end=True).model[-1] for name in (f"Detect_{suffix}", "Detect"))
    strides = (16, 16, 16) if suffix == "LSCD" else (8, 16, 32)
    for side in (head.one2many, head.one2one):
        for box, classes, stride in zip(side["box_head"], side["cls_head"], strides, strict=True):
            assert torch.equal(box[-1].bias, stock.cv2[0][-1].bias)
            assert classes[-1].bias.tolist() == pytest.approx([math.log(5 / 3 / (640 / stride) ** 2)] * 3)


@both_heads
def test_classes_are_carried_over_by_name(suffix):
    pretrained, target = scramble(model(f"Detect_{suffix}")), model(f"Detect_{suffix}", nc=2)
    pretrained.names, target.names = {0: "cat", 1: "dog", 2: "owl"}, {0: "owl", 1: "cat"}
    target.load(pretrained, verbose=False)
    x = images()
    assert error(target.eval()(x)[1]["scores"], pretrained.eval()(x)[1]["scores"][:, [2, 0]]) < 1e-6


@both_heads
def test_musgd_holds_each_parameter_once_and_boosts_the_class_convolutions(suffix):
    built = model(f"Detect_{suffix}", end2end=True)
    groups = BaseTrainer.build_optimizer(BaseTrainer.__new__(BaseTrainer), built, "MuSGD", lr=0.01).param_groups
    rates = [(parameter, group["lr"]) for group in groups for parameter in group["params"]]
    for name, parameter in built.named_parameters():
        assert [lr for each, lr in rates if each is parameter] == [pytest.approx(0.03 if "cv3" in name else 0.01)]


def test_the_moving_average_of_a_shared_convolution_moves_once():
    built = model("Detect_LSCD", end2end=True)
    for parameter in built.parameters():
        nn.init.zeros_(parameter)
    average = ModelEMA(built)
    average.decay = lambda updates: 0.9
    for parameter in built.parameters():
        nn.init.ones_(parameter)
    average.update(built)
    for name, parameter in average.ema.named_parameters():
        assert torch.allclose(parameter, torch.tensor(0.1)), name


def test_every_copy_of_lscd_shares_its_own_convolutions_between_its_levels():
    built = model("Detect_LSCD", end2end=True)
    for each in (built, copy.deepcopy(built), pickle.loads(pickle.dumps(built)), copy.deepcopy(built).half()):
        head = each.model[-1]
        for name in ("cv2", "cv3", "one2one_cv2", "one2one_cv3"):
            branches = getattr(head, name)
            [bias] = {branch[-1].bias for branch in branches}
            assert any(bias is parameter for parameter in branches.parameters())


@pytest.mark.parametrize("channels", [(128, 128, 256), (64, 128, 256)], ids=str)
@pytest.mark.parametrize("target", ["Detect", "Detect_LSCD", "Detect_Efficient"])
def test_loading_another_heads_weights_changes_no_branch(target, channels):
    for other in {"Detect", "Detect_LSCD", "Detect_Efficient"} - {target}:
        built = model(target, channels=channels)
        before = repr(built)
        built.load(model(other, nc=80, channels=channels), verbose=False)
        assert repr(built) == before


@both_heads
@pytest.mark.parametrize("channels", [(16, 48, 80), (144, 240, 720)], ids=str)
def test_any_channels_layout_and_precision(suffix, channels):
    built, x = scramble(model(f"Detect_{suffix}", channels=channels)).eval(), images()
    expected = built(x)[1]["boxes"]
    assert error(built.to(memory_format=torch.channels_last)(x)[1]["boxes"], expected) < 1e-5
    with torch.autocast("cpu", torch.bfloat16):
        assert all(each.dtype == torch.bfloat16 for each in tensors_in(built(x)[1]))
    assert error(built.half()(x.half())[1]["boxes"], expected) < 0.02
