"""What the catalogue's tests share. Their cases come from the manifests, so a new entry needs no edit here."""

import pytest
import torch

from tests.support.fingerprints import fingerprint
from tests.support.subjects import NEEDS_CHANNELS_IN_FOURS, parameters, tensors
from yoloinject.catalogue.entries import all_entries
from yoloinject.slots import slot_named

ENTRIES = [entry for entry in all_entries() if entry.path.is_file()]  # some only arrange rows
# Pick has no maths and Timm's is timm's, so they have no paper and no fingerprint. Their tests are their own.
WITH_MATHS = [entry for entry in ENTRIES if entry.manifest.group != "backbone"]
# Those that give one map. Heads, and layers that give a list, have tests of their own too.
ROWS = [
    (entry.key, row)
    for entry in WITH_MATHS
    for row in entry.manifest.placed
    if not slot_named(row.slot).gives_list and slot_named(row.slot).kind != "head"
]

every_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.key)
every_entry_with_maths = pytest.mark.parametrize("entry", WITH_MATHS, ids=lambda entry: entry.key)
every_class = pytest.mark.parametrize(("key", "row"), ROWS, ids=[row.name for _, row in ROWS])

# Narrow hosts, with inner widths from 4 to 64, and arguments under which they have units to change.
HOST_ARGUMENTS = {
    "C2f": [(16, 24, 2, True)],
    "C3": [(16, 40, 1, False)],
    "C3k2": [(16, 32, 1, False, 0.25), (16, 24, 1, True)],
    "C2fCIB": [(16, 24, 1, True)],
    "A2C2f": [(16, 64, 1, False)],
    "RepC3": [(16, 20, 2)],
    "C2PSA": [(128, 128, 1)],
}


def host_variants(file, entry, hosting, host):
    """Yield each form of one host variant in an injected file, with its input and output channels."""
    variant = getattr(file, f"{host}_{entry.manifest.suffix}")
    for arguments in HOST_ARGUMENTS[host][-1:] if host in hosting.within else HOST_ARGUMENTS[host]:
        c1, c2, *others = arguments
        if entry.key in NEEDS_CHANNELS_IN_FOURS:
            c2 = 64
        for options in ({}, {"where": "unit"}) if hosting.form == "attach" else ({},):
            yield variant(c1, c2, *others, options), c1, c2


def extremes(key, row, name, option):
    """Return the values at the ends of an option's range, or all its choices."""
    if isinstance(parameters(key, row)[name].default, bool):
        return False, True
    assert option.choices or option.minimum is not None, "an option needs choices or a minimum"
    ends = option.choices or (option.minimum, option.maximum or 1001)
    return [(end,) for end in ends] if isinstance(parameters(key, row)[name].default, tuple) else ends


def examples(hosted):
    """Parametrize over the examples that build a host variant, or over the others."""
    cases = [
        pytest.param(entry.key, example, id=example.build)
        for entry in ENTRIES
        for example in entry.manifest.examples
        if example.build.partition("(")[0].endswith(f"_{entry.manifest.suffix}") == hosted
    ]
    return pytest.mark.parametrize(("key", "example"), cases)


def check_example(example, namespace):
    module = eval(example.build, dict(vars(namespace)))
    assert example.parameters is not None or example.fingerprint
    if example.parameters is not None:
        assert sum(parameter.numel() for parameter in module.parameters()) == example.parameters
    if example.fingerprint:
        assert fingerprint(module, example.inputs, example.gain) == pytest.approx(example.fingerprint, abs=1e-3)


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
