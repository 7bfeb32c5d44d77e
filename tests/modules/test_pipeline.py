"""What ultralytics resets, counts or asks for after a module is built."""

import copy
import os
import subprocess
import sys

import pytest
import thop
import torch
from torch import nn
from ultralytics import YOLO
from ultralytics.utils.torch_utils import initialize_weights

from tests.modules.support import ENTRIES, ROWS, error, every_class
from tests.support.checkouts import release
from tests.support.subjects import build, fuse, noise, scramble, source, tensors


def norms(module):
    return [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]


@pytest.mark.parametrize(("key", "name", "count"), [("cbam_paper", "CBAMPaper", 1), ("triplet", "TripletAttention", 3)])
def test_the_papers_momentum_outlasts_initialize_weights(key, name, count):
    module = getattr(source(key), name)(16)
    initialize_weights(module)
    means = {}
    for norm in norms(module):
        norm.register_forward_pre_hook(lambda norm, inputs: means.update({norm: inputs[0].mean().item()}))
    module(torch.randn(2, 16, 5, 6))
    assert len(means) == count
    for norm, mean in means.items():
        assert norm.running_mean.item() == pytest.approx(0.01 * mean, rel=1e-3)  # it started at 0
    assert fuse(module).train()(torch.randn(2, 16, 5, 6)).isfinite().all()


@every_class
def test_no_constructor_sets_what_initialize_weights_overwrites(key, row):
    pytorch, ultralytics = (1e-5, 0.1), (1e-3, 0.03)
    assert {(norm.eps, norm.momentum) for norm in norms(build(key, row, 16))} <= {pytorch, ultralytics}


@pytest.fixture(scope="module")
def model():
    return YOLO("yolo11n-cls.yaml")


@every_class
def test_resetting_the_weights_gives_the_papers_initial_ones(key, row, model):
    """The classification trainer runs the same loop as reset_weights() when it is given pretrained=False."""
    fresh = build(key, row, 64)
    model.model = copy.deepcopy(fresh)
    model.reset_weights()
    for (name, before), after in zip(fresh.named_parameters(), model.model.parameters(), strict=True):
        if before.numel() >= 256:  # enough values to estimate their spread
            assert after.std().item() == pytest.approx(before.std().item(), rel=0.25), name
        elif not before.any() and "ma.out_proj" not in name:  # torch's own attention, in AIFI, forgets its zeros
            assert not after.any(), name


# It prints each parameter that the release's optimizer does not hold exactly once.
LEFT_OUT = """
import copy, importlib, sys
from torch import nn
from ultralytics.yolo.engine.trainer import BaseTrainer

model = nn.ModuleDict()
for key, call in (each.split(":") for each in sys.argv[1:]):
    model[call.replace(".", "")] = eval(call, vars(importlib.import_module(f"yoloinject.modules.{key}.module")))
model = copy.deepcopy(model).half().float()
held = [id(each) for group in BaseTrainer.build_optimizer(model).param_groups for each in group["params"]]
print([name for name, each in model.named_parameters() if held.count(id(each)) != 1])
"""


def test_an_early_trainer_optimises_every_parameter(tmp_path):
    """It looks only for attributes called `weight` and `bias`."""
    calls = [
        f"{entry.key}:{example.build}"
        for entry in ENTRIES
        if not entry.manifest.stock_blocks  # ultralytics' own, which came later
        and "RepConv" not in entry.code.partition("\nclass ")[0]  # the release has none to import
        for example in entry.manifest.examples
        if entry.key in dict(ROWS)
        and example.fingerprint
        and hasattr(source(entry.key), example.build.partition("(")[0])
    ]
    environment = {**os.environ, "HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    del environment["YOLO_CONFIG_DIR"]  # this release crashes if it is set
    command = [sys.executable, "-B", "-c", LEFT_OUT, *calls]
    result = subprocess.run(command, cwd=release("8.0.58").parent, env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1:] == ["[]"], result.stderr


def multiply_adds(module, x):
    return thop.profile(module, [x], verbose=False)[0]


def test_ultralytics_gflops_count_odconvs_convolution():
    module = source("odconv").ODConv2d(16, 32, 3, padding=1)
    small, large = (multiply_adds(module, torch.randn(1, 16, 4, w)) for w in (4, 8))
    assert large - small == 4 * 4 * 32 * 16 * 9  # the gates cost the same at any size


def test_ultralytics_gflops_count_wtconvs_convolutions():
    convolutions = 2 * 16 * 8 * 8 * 25  # the four bands have as many values as the map
    transforms = 2 * 16 * 8 * 8 * 4
    assert multiply_adds(source("wtconv").WTConv2d(16, 16), torch.randn(1, 16, 8, 8)) == convolutions + transforms


@pytest.fixture
def as_on_cuda(monkeypatch):
    """Make modules choose what they do in ultralytics' default training on a GPU, and run that on the CPU."""

    def switch():
        monkeypatch.setattr(torch.Tensor, "is_cuda", True)
        monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", lambda: True)

    return switch


# Their backward passes are not deterministic on CUDA: see torch.use_deterministic_algorithms.
UNREPEATABLE = ("GridSampler", "AdaptiveAvgPool", "AdaptiveMaxPool", "ScaledDotProduct", "UpsampleBi", "Reflection")


def backward_steps(y):
    seen, waiting = set(), [y.grad_fn]
    while waiting:
        step = waiting.pop()
        if step is not None and step not in seen:
            seen.add(step)
            waiting += [following for following, _ in step.next_functions]
    return {step.name() for step in seen}


@every_class
def test_training_on_cuda_uses_only_repeatable_steps_and_gives_the_same_gradients(key, row, as_on_cuda):
    module, x = scramble(build(key, row, 24)).eval(), noise(row, 2, 24, 7, 10)
    leaves = [*(each.requires_grad_() for each in tensors(x)), *module.parameters()]
    expected = module(x)
    as_on_cuda()
    y = module(x)
    assert not [step for step in backward_steps(y) if step.startswith(UNREPEATABLE)]
    assert error(y, expected) < 1e-5
    gradient = torch.randn_like(y)
    ours, theirs = (torch.autograd.grad(each, leaves, gradient) for each in (y, expected))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-3)


def test_dysample_on_cuda_samples_alike_beyond_the_border(as_on_cuda):
    module, x = source("dysample").DySample(8), torch.randn(2, 8, 3, 5)
    nn.init.normal_(module.offset.weight, std=5)
    expected = module(x)
    as_on_cuda()
    assert error(module(x), expected) < 1e-5
    assert module(x * torch.nan).isnan().all()  # a diverged run must not index outside the map
