"""What the catalogue's tests share. Their cases come from the manifests, so a new entry needs no edit here."""

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.modules.subjects import tensors
from yoloinject.catalogue.entries import all_entries

ENTRIES = all_entries()
ROWS = [(entry.key, row) for entry in ENTRIES for row in entry.manifest.classes]

every_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.key)
every_class = pytest.mark.parametrize(("key", "row"), ROWS, ids=[row.name for _, row in ROWS])


def examples(hosted):
    """Parametrize over the examples that build a host variant, or over the others."""
    cases = [
        pytest.param(entry.key, example, id=example.build)
        for entry in ENTRIES
        for example in entry.manifest.examples
        if example.build.partition("(")[0].endswith(f"_{entry.manifest.suffix}") == hosted
    ]
    return pytest.mark.parametrize(("key", "example"), cases)


def seeded(seed, shape):
    # NumPy never changes RandomState's stream; torch makes no such promise.
    return torch.tensor(np.random.RandomState(seed).standard_normal(tuple(shape)), dtype=torch.float32)


@torch.no_grad()
def fingerprint(module, shapes, gain):
    """Return the output's root mean square and three projections of it, under weights that depend only on size."""
    for parameter in module.parameters():
        parameter.copy_(seeded(parameter.numel(), parameter.shape) / parameter.numel() ** 0.25)
    inputs = [gain * seeded(seed, shape) for seed, shape in enumerate(shapes, 1)]
    y = module.eval()(inputs if len(inputs) > 1 else inputs[0]).double()
    projections = [float((y * seeded(seed, y.shape)).sum() / y.norm()) for seed in (101, 102, 103)]
    return [float(y.norm()) / y.numel() ** 0.5, *projections]


def check_example(example, namespace):
    module = eval(example.build, dict(vars(namespace)))
    assert example.parameters is not None or example.fingerprint
    if example.parameters is not None:
        assert sum(parameter.numel() for parameter in module.parameters()) == example.parameters
    if example.fingerprint:
        assert fingerprint(module, example.inputs, example.gain) == pytest.approx(example.fingerprint, abs=1e-3)


@torch.no_grad()
def scramble(module):
    """Move every weight and statistic off its initial value, since zeros and ones hide mistakes."""
    for parameter in module.parameters():
        parameter.add_(torch.randn_like(parameter) * 0.2 / parameter[0].numel() ** 0.5)
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.running_mean.normal_(0, 0.2)
            norm.running_var.uniform_(0.5, 1.5)
    return module


def each(x, change):
    return [change(tensor) for tensor in x] if isinstance(x, list) else change(x)


def error(actual, expected):
    """Return the relative error. It is NaN, and so below no limit, where a value is not finite."""
    assert actual.shape == expected.shape
    return float((actual.detach().double() - expected.detach()).norm() / expected.detach().norm())


def check_trains(module, x):
    """Run a training step, check that everything gets a finite gradient, and return the output."""
    leaves = {f"input {i}": tensor.requires_grad_() for i, tensor in enumerate(tensors(x))}
    leaves |= dict(module.named_parameters())
    y = module.train()(x)
    assert y.isfinite().all()
    gradients = torch.autograd.grad(y, list(leaves.values()), torch.randn_like(y), allow_unused=True)
    assert not [name for name, g in zip(leaves, gradients, strict=True) if g is None or not g.isfinite().all()]
    return y
