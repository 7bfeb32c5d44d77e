"""The tuned forms against the straightforward ones, under weights that no two tensors share."""

import copy

import pytest
import torch

from tests.modules.support import ENTRIES, error
from tests.support.subjects import build, kept_bytes, noise, scramble, straightforward, tensors
from yoloinject.catalogue.entries import find_entry

CASES = [(entry.key, {}) for entry in ENTRIES if straightforward(entry.key)] + [
    ("asff", {"level": 0}),
    ("asff", {"level": 2}),
    ("carafe", {"k_up": 3, "scale": 3}),
    ("cra", {"num_heads": 2, "pool_ratio": 8}),
    ("cra", {"num_heads": 48}),
    ("biformer", {"n_win": 3, "topk": 9, "num_heads": 3}),
    ("dat", {"n_groups": 2, "offset_range_factor": 16}),
    ("dbb", {"k": 5, "s": 1}),
    ("dbb", {"k": 1}),
    ("dcnv2", {"k": 5, "s": 1}),
    ("dcnv3", {"g": 4, "s": 1}),
    ("dcnv4", {"g": 3, "k": 5}),
    ("dysnake", {"k": 7, "extend_scope": 2}),
    ("ldconv", {"num_param": 7, "s": 1}),
    ("pinwheel", {"k": 4, "s": 1}),
    ("dysample", {"style": "pl", "dyscope": True}),
    ("dysample", {"scale": 3}),
    ("ema", {"factor": 4}),
    ("ema", {"factor": 48}),
    ("mlca", {"local_size": 9, "local_weight": 0.2}),
    ("odconv", {"g": 4}),
    ("odconv", {"k": 1, "kernel_num": 1}),
    ("rfaconv", {"k": 5, "s": 1}),
    ("scconv", {"threshold": 0.505, "alpha": 0.3}),
    ("triplet", {"no_spatial": True}),
    ("wtconv", {"levels": 3, "stride": 2, "bias": False}),
]


@pytest.mark.parametrize(("key", "options"), CASES, ids=str)
@pytest.mark.parametrize("training", [False, True], ids=["eval", "train"])
def test_same_output_and_gradients(key, options, training):
    row = find_entry(key).manifest.classes[0]
    module = scramble(build(key, row, 48, **options)).train(training)
    for size in ((7, 10), (1, 3)):
        x = noise(row, 4, 48, *size)
        leaves = [*(tensor.requires_grad_() for tensor in tensors(x)), *module.parameters()]
        results, state = [], copy.deepcopy(module.state_dict())
        for forward in (type(module).forward, straightforward(key)):
            module.load_state_dict(state)  # dbb reads its running statistics in training too
            torch.manual_seed(1)  # the same branches dropped, and the same gradient sent back
            y = forward(module, x)
            results.append((y, torch.autograd.grad(y, leaves, torch.randn(y.shape))))
        (y, gradients), (expected, expected_gradients) = results
        assert error(y, expected) < 2e-5
        # A bias before a norm has a true gradient of zero, so rounding is judged against the largest gradient.
        floor = 1e-5 * max(gradient.norm() for gradient in expected_gradients)
        for ours, theirs in zip(gradients, expected_gradients, strict=True):
            assert (ours - theirs).norm() < 1e-4 * theirs.norm() + floor


def test_cra_keeps_30_times_less_memory_at_p3():
    row = find_entry("cra").manifest.classes[0]
    module = build("cra", row, 64)
    matrix = 8 * 80**2 * 40**2 * 4  # bytes of one image's attention, which the straightforward form keeps
    assert kept_bytes(module, torch.randn(1, 64, 80, 80, requires_grad=True), module) * 30 < matrix
