"""Each entry inside each of its host blocks, as `add` writes them."""

import copy
import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest
import torch
from ultralytics.nn.modules import C2f
from ultralytics.utils.torch_utils import initialize_weights

from benchmarks.modules.subjects import fuse
from tests.modules.support import ENTRIES, check_example, check_trains, error, examples, scramble

# Narrow hosts, with inner widths from 4 to 64, and arguments under which they have units to change.
ARGUMENTS = {
    "C2f": [(16, 24, 2, True)],
    "C3": [(16, 40, 1, False)],
    "C3k2": [(16, 32, 1, False, 0.25), (16, 24, 1, True)],
    "C2fCIB": [(16, 24, 1, True)],
    "A2C2f": [(16, 64, 1, False)],
    "RepC3": [(16, 20, 2)],
    "C2PSA": [(128, 128, 1)],
}
VARIANTS = [
    pytest.param(entry, hosting, host, id=f"{host}_{entry.manifest.suffix}")
    for entry in ENTRIES
    for hosting in entry.manifest.hosting
    for host in hosting.host_names
]


@pytest.fixture(scope="module")
def injected(stocked):
    """The injected files by key, loaded beside the installed ultralytics, which is the same release."""
    files = {}
    with pytest.MonkeyPatch.context() as patch:
        for entry in ENTRIES:
            name = f"ultralytics.nn.modules.injected_{entry.key}"
            spec = spec_from_file_location(name, stocked / "nn" / "modules" / f"injected_{entry.key}.py")
            files[entry.key] = module_from_spec(spec)
            patch.setitem(sys.modules, name, files[entry.key])
            spec.loader.exec_module(files[entry.key])
        yield files


@examples(hosted=True)
def test_counts_and_fingerprints(injected, key, example):
    check_example(example, injected[key])


@pytest.mark.parametrize(("entry", "hosting", "host"), VARIANTS)
def test_variant(injected, entry, hosting, host):
    file = injected[entry.key]
    variant, held = getattr(file, f"{host}_{entry.manifest.suffix}"), getattr(file, hosting.build.partition("(")[0])
    for arguments in ARGUMENTS[host][-1:] if host in hosting.within else ARGUMENTS[host]:
        for options in ({}, {"where": "unit"}) if hosting.form == "attach" else ({},):
            block, x = scramble(variant(*arguments, options)), torch.randn(2, arguments[0], 5, 6)
            initialize_weights(block)
            assert any(isinstance(layer, held) for layer in block.modules())
            assert check_trains(block, x).shape == (2, arguments[1], 5, 6)
            with torch.no_grad():
                expected = block.eval()(x)
                if isinstance(block, C2f):
                    assert error(block.forward_split(x), expected) < 1e-6
                assert error(fuse(block)(x), expected) < 1e-4


def test_cot_then_follows_each_unit_with_attention(injected):
    block = injected["cot"].C2f_CoT(16, 24, 2, True, {"then": "ema"})
    assert [[type(layer) for layer in unit] for unit in block.m] == [[injected["cot"].CoTBN, injected["ema"].EMA]] * 2
    check_trains(copy.deepcopy(block), torch.randn(2, 16, 5, 6))
